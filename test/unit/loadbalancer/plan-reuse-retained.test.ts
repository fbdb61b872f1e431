import assert from 'node:assert/strict';
import { built, plan } from './fixture.ts';

const NARROWER = { loadBalancerSourceRanges: ['192.0.2.0/24'] };

function changes(instanceIds: string[], changes: object) {
  const { steps } = plan({
    ...built('aws', { adopted: false, balancer: { instanceIds } }),
    spec: NARROWER,
    ...changes,
  });
  return steps.map(({ action, role }) => `${action.kind} ${role}`).filter((step) => !step.startsWith('tag'));
}

describe('a retained balancer that a Service reuses', () => {
  it('shuts out its former clients before it gets backends, and stays empty if that fails', () => {
    assert.deepEqual(changes([], { ingress: [] }), ['authorize always', 'revoke always', 'register path']);
  });

  it('gets backends whatever fails, once it is announced or while it carries traffic', () => {
    assert.deepEqual(changes([], {}), ['authorize always', 'revoke independent', 'register always']);
    assert.deepEqual(changes(['i-9'], { ingress: [] }).slice(2), [
      'register always',
      'deregister independent',
    ]);
  });
});
