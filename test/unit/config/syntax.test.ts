import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseCloudConfig } from '../../../src/cloud/config/cloud-config.ts';
import { forAll, refusal, textOf, valueOrRefusal } from '../cli/property.ts';

const parse = (text: string) => parseCloudConfig(text, 'f');
const withId = (written: string) => parse(`[Global]\nKubernetesClusterID = ${written}\n`);

describe('cloud config syntax', () => {
  for (const [written, value] of [
    ['a b  c  ', 'a b  c'],
    ['a ; note', 'a'],
    ['a\t# "note', 'a'],
    ['"a;b#c" ; note', 'a;b#c'],
    ['a"; "b', 'a; b'],
    ['a=b', 'a=b'],
    [String.raw`"a\\b\"c\td"`, 'a\\b"c\td'],
    [String.raw`a\"b`, 'a"b'],
    ['a\\\n b', 'a b'],
    ["'a;b'", 'a;b'],
    ['“a”', 'a'],
    ["it's", "it's"],
    ["'a' 'b'", "'a' 'b'"],
    ["'", "'"],
    ['', undefined],
    ...['__proto__', 'null', 'true', '007', '1e3', '[a]', '$&'].map((text) => [text, text]),
  ]) {
    it(`reads ${JSON.stringify(written)} as ${JSON.stringify(value)}`, () => {
      const { config, warnings } = withId(written);
      assert.deepEqual([config.clusterId, warnings], [value, []]);
    });
  }

  it('warns of a comment mark that seems to be part of the value', () => {
    const { config, warnings } = withId('abc#def');
    assert.equal(config.clusterId, 'abc');
    assert.match(warnings.join(), /^f:2: KubernetesClusterID is cut short .* double quotes/);
  });

  for (const [text, message] of [
    ['Zone = eu-west-2a', /f:1: this key is outside any section/],
    ['[Global', /f:1: a section header must look like/],
    ['[Global] Zone = x', /f:1: a section header/],
    ['[ServiceOverride ""]', /f:1: a section header/],
    ['[__proto__]', /f:1: a section header/],
    ['[Global]\n__proto__ = x', /f:2: expected Key = value/],
    ['[Global]\nZone: eu-west-2a', /f:2: expected Key = value/],
    ["[Global]\n'1'", /f:2: expected Key = value/],
    ['[Global]\n\nVPC = "open', /f:3: a double quote is not closed/],
    ['[Global]\r\nVPC = a\\b', /f:2: a backslash must be inside double quotes/],
    ['[Global]\nVPC = "a\\qb"', /f:2: unknown escape/],
    ['[Global]\nVPC = a\\\nb\nZone', /f:4: Zone has no value/],
  ] as const) {
    it(`refuses ${JSON.stringify(text)}`, () => assert.throws(() => parse(text), refusal(message)));
  }

  it('reads back any quoted value', () => {
    forAll(textOf([...'ab ;#"\'\\=[],\n“']), (text) => {
      const value = `<${text.replace(/[\0\r]/g, '')}>`;
      const quoted = value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
      assert.equal(withId(`"${quoted}" ; note`).config.clusterId, value);
    });
  });

  it('gives a config or errors with lines for any text', () => {
    const pieces = ['[Global]', '[ServiceOverride', 'Zone', 'URL', 'VPC = ', 'null', ..."[]=;#\"''\\ 1.,"];
    const { config: defaults } = parse('');
    const check = (lines: string[]) => {
      try {
        assert.deepEqual(Object.keys(parse(lines.join('\n')).config).sort(), Object.keys(defaults).sort());
      } catch (error) {
        refusal(/^The cloud config is not valid:\n {2}f:\d+: /)(error);
      }
    };
    forAll(fc.array(textOf(pieces, 4), { maxLength: 5 }), (lines) => check(['[Global]', ...lines]), 3000);
  });

  it('is not slowed by very long lines', function () {
    this.timeout(3000);
    for (const filler of [' ', '=', "'", '\\"', '\n']) {
      const loaded = valueOrRefusal(() => parse(`[Global]\nZone=eu-west-2a\nx=${filler.repeat(60_000)}y ;z`));
      assert.equal(loaded?.config.zone, 'eu-west-2a');
    }
  });
});
