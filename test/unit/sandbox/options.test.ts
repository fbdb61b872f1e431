import assert from 'node:assert/strict';
import { parseOptions } from '../../../sandbox/command/options.ts';
import { scratchFile } from '../../support/scratch.ts';

describe("The sandbox's options", () => {
  const mistakes = {
    '--cloud-provider=gcp': /must be osc or aws/,
    '--cluster-name=x': /Flags for the controller go after "--"/,
    '-- --kubeconfig=mine': /sets the controller's --kubeconfig itself/,
    '--policy=aws-kops': /--policy must be one of osc-0.2, /,
    'run plan --context=production': /sets the controller's --context itself/,
    'run sandbox': /expected "run status\|inspect/,
    'add subnet z': /the letter is a, b or c/,
    'change delete-rules': /<Service>/,
    'instance stop': /<instance ID or Node name>/,
  };
  for (const [line, remedy] of Object.entries(mistakes)) {
    it(`explain what is wrong with "${line}"`, () =>
      assert.throws(() => parseOptions(line.split(' ')), remedy));
  }

  for (const encoding of ['utf8', 'utf16le'] as const) {
    it(`refuse a ServiceOverride in a cloud config saved as ${encoding}`, () => {
      const file = scratchFile('cloud.conf', Buffer.from('\ufeff[ serviceoverride "a"]\r\n', encoding));
      for (const flag of [[`--cloud-config=${file}`], ['--cloud-config', file]])
        assert.throws(() => parseOptions(['--', ...flag]), /lead out of the sandbox/);
    });
  }

  it('pass on a cloud config whose ServiceOverride is commented out', () => {
    const flag = `--cloud-config=${scratchFile('cloud.conf', '[Global]\n; [ServiceOverride "a"]\n')}`;
    assert.deepEqual(parseOptions(['--', flag]).controllerArgs, [flag]);
  });
});
