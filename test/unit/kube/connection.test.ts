import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { UserError } from '../../../src/base/errors.ts';
import { findConnection } from '../../../src/kube/connection.ts';
import { scratchDirectory, scratchFile } from '../../support/scratch.ts';
import { afterTest } from '../../support/teardown.ts';

const SECRET = 'hunter2';

function kubeconfig(user: object, overrides: object = {}) {
  return JSON.stringify({
    'current-context': 'x',
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1' } }],
    users: [{ name: 'u', user }],
    ...overrides,
  });
}

function refusal(flags: object, pattern: RegExp) {
  return assert.rejects(findConnection(flags), (error) => {
    assert.ok(error instanceof UserError);
    assert.match(error.message, pattern);
    assert.ok(!inspect(error).includes(SECRET));
    return true;
  });
}

function inPod(host: string) {
  const before = process.env;
  process.env = { ...before, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: '1' };
  afterTest(() => (process.env = before));
}

describe('findConnection', () => {
  for (const [what, text, problem] of [
    ['is empty', '', 'not a valid kubeconfig'],
    ['is broken YAML', `users:\n- token: "${SECRET}\n  x: [`, 'not a valid kubeconfig'],
    ['is a bare token', SECRET, 'not a valid kubeconfig'],
    ['has no current context', kubeconfig({ token: SECRET }, { 'current-context': '' }), 'current-context'],
    ['lacks its user', kubeconfig({}, { users: [] }), 'user is not in the file'],
    ['names a missing key file', kubeconfig({ 'client-key': SECRET }), 'unusable \\(ENOENT\\)'],
    ['holds a broken key', kubeconfig({ 'client-key-data': btoa(SECRET) }), 'PEM'],
    ['has a plugin that prints no JSON', kubeconfig({ exec: { command: 'echo', args: [SECRET] } }), 'plugin'],
  ]) {
    it(`names the flag and quotes nothing when the kubeconfig ${what}`, () =>
      refusal({ kubeconfig: scratchFile('config', text) }, new RegExp(`^--kubeconfig=.*${problem}`)));
  }

  it('names a missing kubeconfig', () =>
    refusal({ kubeconfig: `${scratchDirectory()}/absent` }, /^--kubeconfig=.*absent: .*ENOENT/));

  it('refuses a --master that is no URL', () => refusal({ master: 'ftp://127.0.0.1' }, /^--master must be/));

  it('suggests --kubeconfig outside a cluster', () => {
    inPod('');
    return refusal({}, /Not running in a cluster.*--kubeconfig/);
  });

  it('explains a pod without a token', () => {
    inPod('127.0.0.1');
    return refusal({ serviceAccountDirectory: scratchDirectory() }, /automountServiceAccountToken/);
  });

  it('lets --master replace the server, and sends no token over plain HTTP', async () => {
    const file = scratchFile('config', kubeconfig({ token: SECRET }));
    const sent = async (master: string) => {
      const connection = await findConnection({ kubeconfig: file, master });
      return [connection.server.origin, (await connection.readCredentials()).headers.Authorization];
    };
    assert.deepEqual(await sent('127.0.0.1:2'), ['https://127.0.0.1:2', `Bearer ${SECRET}`]);
    assert.deepEqual(await sent('http://127.0.0.1:2'), ['http://127.0.0.1:2', undefined]);
  });
});
