import assert from 'node:assert/strict';
import { isIPv4 } from 'node:net';
import fc from 'fast-check';
import { parseFargateId, parseProviderId, providerIdOf } from '../../../src/cloud/identity/provider-id.ts';
import { parseExtraLabels } from '../../../src/instances/extra-labels.ts';
import { forAll, refusal, textOf, valueOrRefusal } from '../cli/property.ts';
import { instance } from './fixture.ts';

describe('any text as a providerID', () => {
  const texts = fc
    .tuple(
      fc.constantFrom('', 'aws://', 'aws:///', 'osc:///', 'gce://'),
      textOf(['eu-west-2a/', '/', 'i-', '0a', '*', 'fargate-', '10.0.0.1', 'ip-10-0-0-1', '.'], 4),
    )
    .map((parts) => parts.join(''));

  it('gives nothing, or an ID that is safe in a filter and reads back the same', () => {
    let found = 0;
    forAll(
      texts,
      (text) => {
        const fargate = parseFargateId(text);
        assert.ok(!fargate || isIPv4(fargate.ip));
        const { instanceId: id, zone = 'eu-west-2a' } = parseProviderId(text) ?? {};
        if (id === undefined) return;
        found++;
        assert.match(id, /^i-[0-9a-z]+$/);
        assert.deepEqual(parseProviderId(providerIdOf(instance({ id, zone }))), { instanceId: id, zone });
      },
      3000,
    );
    assert.ok(found > 0);
  });

  it('gives nothing when it is very long', () => {
    for (const piece of ['/', 'a/', 'i-', 'fargate-']) {
      const text = `aws://${piece.repeat(200_000)}`;
      assert.deepEqual([parseProviderId(text), parseFargateId(text)], [undefined, undefined]);
    }
  });
});

describe('any text as a label template', () => {
  const parse = (template) => parseExtraLabels(new Map([['example.com/x', template]]))[0];
  const machine = instance({ tags: { team: 'shop' } });

  it('is refused clearly, or renders with no action left in it', () => {
    const pieces = [
      '{{',
      '}}',
      '{{- ',
      ' -}}',
      ' ',
      '.ID',
      '.Tags.',
      'team',
      'index .Tags ',
      '"',
      '{{ .Region }}',
    ];
    forAll(textOf(pieces), (template) => {
      const value = valueOrRefusal(() => parse(template))?.valueFor(machine, 'eu-west-2');
      assert.doesNotMatch(value ?? '', /\{\{|\[object|function/);
    });
  });

  it('finds no tag or field in what every JavaScript object has', () => {
    for (const word of ['__proto__', 'constructor']) {
      assert.equal(parse(`{{ .Tags.${word} }}`).valueFor(machine, 'eu-west-2'), undefined);
      assert.throws(() => parse(`{{ ${word} }}`), refusal(/is none of/));
    }
  });

  it('is refused when it is very long', () => {
    assert.throws(() => parse(`${' '.repeat(1024)}{{ .ID }}`), refusal(/longer than 1024/));
  });
});
