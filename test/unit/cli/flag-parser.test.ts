import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseFlags, usageOf, withDefaults } from '../../../src/cli/flags/parser.ts';
import { FLAGS } from '../../../src/cli/flags/flags.ts';
import { formatHelp } from '../../../src/cli/flags/help.ts';
import { forAll, refusal, textOf, valueOrRefusal } from './property.ts';

describe('parseFlags', () => {
  for (const [args, expected] of [
    [['--cloud-provider=osc'], { 'cloud-provider': 'osc' }],
    [['--cloud-provider', 'aws'], { 'cloud-provider': 'aws' }],
    [['--cluster-name', '-odd'], { 'cluster-name': '-odd' }],
    [['--cluster-name=a=b'], { 'cluster-name': 'a=b' }],
    [['--cluster-name=__proto__'], { 'cluster-name': '__proto__' }],
    [['--cloud-config='], { 'cloud-config': undefined }],
    ...[['-v=5'], ['-v', '5'], ['-v5'], ['--v=5'], ['--v', '5'], ['-v=1', '-v=5']].map((v) => [v, { v: 5 }]),
    [['--leader-elect'], { 'leader-elect': true }],
    [['--leader-elect=false', '--secure-port=0'], { 'leader-elect': false, 'secure-port': 0 }],
    [['--configure-cloud-routes=False'], { 'configure-cloud-routes': false }],
    [['', '-h', '', '--'], { help: true }],
  ]) {
    it(`reads ${JSON.stringify(args)}`, () => assert.deepEqual(parseFlags(FLAGS, args), expected));
  }

  it('takes one operand among the flags, where a command has one', () => {
    const operands = [];
    const parse = (...args) => parseFlags(FLAGS, args, (operand) => operands.push(operand));
    assert.deepEqual([parse('-v', '5', 'shop/web', '-h'), operands], [{ v: 5, help: true }, ['shop/web']]);
    assert.throws(() => parse('web', 'api'), /Unexpected argument "api"/);
    assert.throws(() => parse('--leader-elect', 'false', 'web'), /takes its value after "="/);
  });

  for (const [args, message] of [
    [['--cloud-provder=aws'], /^Unknown flag --cloud-provder\. Did you mean --cloud-provider\?$/],
    [['--cloud_provider=aws'], /Did you mean --cloud-provider/],
    [['-cloud-provider=aws'], /Did you mean --cloud-provider/],
    [['--kubec=x'], /Did you mean --kubeconfig/],
    [['-version'], /Did you mean --version/],
    [['--__proto__=x'], /^Unknown flag --__proto__\. See --help\.$/],
    [['--constructor'], /^Unknown flag --constructor/],
    [['--cloud-provider aws'], /one argument with a space in it/],
    [['--cloud-provider=gce'], /^--cloud-provider cannot be "gce": expected osc or aws\.$/],
    [['--kubeconfig'], /--kubeconfig needs a value/],
    [['--leader-elect', 'false'], /takes its value after "="/],
    [['--secure-port=70000'], /--secure-port .* from 0 to 65535/],
    [['-v=1', 'extra'], /Unexpected argument "extra"/],
    [['--', '-v=1'], /Unexpected argument/],
  ] as const) {
    it(`refuses ${JSON.stringify(args)}`, () =>
      assert.throws(() => parseFlags(FLAGS, args), refusal(message)));
  }

  it('does not repeat the value of a flag or argument that it does not know', () => {
    for (const arg of ['--secret-key=hunter2', '--secret-key hunter2', 'OSC_SECRET_KEY=hunter2']) {
      assert.throws(() => parseFlags(FLAGS, [arg]), refusal(/^(?!.*hunter2)/));
    }
  });

  it('gives known flags or a clear error for any arguments', () => {
    const names = Object.keys(FLAGS);
    const arg = textOf(
      [...names.map((name) => `--${name}`), '-', '--', '-v', '=', '=', '1', 's', ' ', '"'],
      3,
    );
    forAll(fc.array(arg, { maxLength: 3 }), (args) => {
      const given = valueOrRefusal(() => parseFlags(FLAGS, args)) ?? {};
      assert.equal(Object.getPrototypeOf(given), Object.prototype);
      for (const name of Object.keys(given)) assert.ok(names.includes(name));
    });
  });
});

describe('withDefaults', () => {
  it('fills in the rest, and remembers what was given', () => {
    const flags = withDefaults(FLAGS, parseFlags(FLAGS, ['--cloud-provider=aws', '-v=0']));
    assert.deepEqual([flags['cloud-resync-period'], flags.kubeconfig], [60_000, undefined]);
    assert.deepEqual([...flags.given], ['cloud-provider', 'v']);
  });

  it('names a required flag', () => {
    assert.throws(() => withDefaults(FLAGS, {}), refusal(/required: add --cloud-provider=osc\|aws/));
  });
});

describe('formatHelp', () => {
  it('shows every command and flag, and loses no word to wrapping', () => {
    const help = formatHelp({ demo: { help: 'Shows off.' } }, FLAGS).replace(/\s+/g, ' ');
    assert.match(help, /outrigger demo Shows off\..*--cloud-resync-period=DURATION \(default 1m\)/);
    for (const [name, flag] of Object.entries(FLAGS)) {
      assert.ok(help.includes(usageOf(name, flag)) && help.includes(flag.help), name);
    }
  });
});
