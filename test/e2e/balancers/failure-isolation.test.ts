import assert from 'node:assert/strict';
import { addressOf, eventually } from '../../support/rig.ts';
import { createBalancingWorld } from './fixture.ts';

const count = (length) => Array.from({ length }, (_, index) => index);

describe('Services that cannot be reconciled', () => {
  it('do not stop another Service from being served and deleted', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud } = world;
    await world.start();
    const isStuck = ({ action, params }) =>
      action === 'CreateLoadBalancer' && params.LoadBalancerName === 'stuck';
    cloud.faults.hang(isStuck);
    await world.createService({
      name: 'stuck',
      annotations: { 'service.beta.kubernetes.io/aws-load-balancer-name': 'stuck' },
    });
    await eventually(() => cloud.calls.some(isStuck));

    const [service, , message] = await Promise.all([
      world.serve(),
      world.refused('QuotaExceeded', {
        name: 'wide',
        ports: count(200).map((index) => 1000 + index),
        spec: {
          loadBalancerSourceRanges: count(1000).map((index) => `10.${index >> 8}.${index & 255}.0/24`),
        },
      }),
      world.refused('InvalidAnnotation', {
        name: 'long',
        settings: { 'ssl-cert': '\u001b[2J\u202e'.repeat(30_000) },
      }),
    ]);
    assert.doesNotMatch(message, /\p{C}/u);
    assert.ok(cloud.hasPath(addressOf(service), 80));
    await world.deleteService();

    assert.deepEqual([world.groupsOf('wide'), world.groupsOf('long')], [[], []]);
    // Its one call is still open, so the other Service never waited for that to time out.
    assert.equal(cloud.calls.filter(isStuck).length, 1);
    assert.equal((await world.kube.service('stuck')).status.conditions[0].reason, 'Provisioning');
  });
});
