import assert from 'node:assert/strict';
import { authorize } from '../../../src/cli/manager/metrics-auth.ts';
import { tokenReviewer } from '../../../src/kube/reviews.ts';
import { ctx } from '../instances/fixture.ts';

describe('a flood of made-up tokens', () => {
  it('queues a bounded number of reviews, and holds up neither probes nor later requests', async () => {
    let answer: (review: object) => void;
    const answered = new Promise((resolve) => (answer = resolve));
    const auth = {
      openPaths: ['/healthz'],
      reviewToken: tokenReviewer(ctx, { create: () => answered }, 1000),
    };
    const statusOf = async (path: string, token: string) =>
      (await authorize({ verb: 'get', path, token, certificate: undefined }, auth))?.status;

    const flood = Array.from({ length: 300 }, (_, index) => statusOf('/metrics', `token-${index}`));
    assert.equal(await statusOf('/healthz', 'probe'), undefined);
    answer({ status: { authenticated: false } });
    assert.deepEqual(await Promise.all(flood), [...Array(256).fill(401), ...Array(44).fill(429)]);
    assert.equal(await statusOf('/metrics', 'later'), 401);
  });
});
