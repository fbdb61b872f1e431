import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BUNDLE } from '../../support/controller.ts';

const DIST = dirname(BUNDLE);
/** A text that only this part's code holds. */
const PARTS = {
  'the cloud drivers': 'aws.protocols#ec2Query',
  'role credentials': 'Detected a cycle attempting to resolve credentials',
  gRPC: 'grpc-timeout',
  'node pools': 'JoinConfiguration',
  'the tools': 'can interrupt traffic]',
  'the kubeconfig reader': 'current-context',
};

/** The parts that are loaded with these modules, before anything is imported on demand. */
function partsLoadedWith(...modules: string[]) {
  const files = new Set(
    readdirSync(DIST).filter((name) => modules.includes(name.replace(/-\w{8}\.js$/, ''))),
  );
  let code = '';
  for (const file of files) {
    const text = readFileSync(join(DIST, file), 'utf8').replaceAll('\\\n', '');
    for (const [, imported] of text.matchAll(/(?:from|import)\s*"\.\/([^"]+)"/g)) files.add(imported);
    code += text;
  }
  return Object.keys(PARTS).filter((part) => code.includes(PARTS[part]));
}

describe('the bundle', () => {
  for (const [what, modules, parts] of [
    ['the controller', ['run'], ['the cloud drivers']],
    ['the autoscaler', ['autoscaler'], ['gRPC']],
    ['the labeler', ['label-node'], []],
    [
      'what is imported on demand',
      ['run', 'autoscaler', 'start', 'plan', 'kubeconfig', 'sdk-providers', 'dist-es'],
      Object.keys(PARTS),
    ],
  ]) {
    it(`loads for ${what}: ${parts.join(', ') || 'none of the large parts'}`, () =>
      assert.deepEqual(partsLoadedWith('cli', ...modules), parts));
  }
});
