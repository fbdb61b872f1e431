import assert from 'node:assert/strict';
import { KubeError } from '../../../src/kube/errors.ts';
import { asServiceAccount } from '../../../src/kube/service-account.ts';

const own = {
  readCredentials: async () => ({
    headers: { Authorization: 'Bearer own' },
    tls: { ca: 'authority', cert: 'own', key: 'own' },
  }),
};
const credentials = (create) =>
  asServiceAccount({}, own, { identity: 'the pod', create }, 'a').readCredentials();

describe('asServiceAccount', () => {
  it("keeps nothing of the pod's own identity", async () => {
    assert.deepEqual(await credentials(async () => ({ status: { token: 'theirs' } })), {
      headers: { Authorization: 'Bearer theirs' },
      tls: { ca: 'authority', cert: undefined, key: undefined },
    });
  });

  it('names the missing right, in an error that cannot pass for one about a Node', async () => {
    const error = await credentials(() => Promise.reject(new KubeError({ code: 403 }))).catch(
      (error) => error,
    );
    assert.match(error.message, /kube-system\/a\. Grant the pod "create"/);
    assert.ok(!(error instanceof KubeError));
  });
});
