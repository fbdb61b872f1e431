import assert from 'node:assert/strict';
import { eventually } from '../../support/rig.ts';
import { annotated, createBalancingWorld, rulesOf, tcp } from './fixture.ts';

const OFFICE = '192.0.2.0/24';
const SSH = `tcp 22 ${OFFICE}`;

describe("a user's cluster-tagged group on Outscale", () => {
  async function startWithGroup(rules) {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const group = world.addGroup({ rules, tags: { ...world.cluster.clusterTags } });
    const before = world.inventory();
    await world.start();
    return { world, group, before, settings: annotated({ 'security-group': group.id }, 'osc') };
  }

  it('gets listener rules, and loses each with its last user, even across a restart', async () => {
    const { world, group, before, settings } = await startWithGroup([tcp(22, OFFICE), tcp(443, '0.0.0.0/0')]);
    const handMade = [SSH, 'tcp 443 0.0.0.0/0'];
    await Promise.all([
      world.serve({ ports: [80, 443], settings }),
      world.serve({ name: 'other', ports: [80, 8080], settings }),
    ]);
    assert.deepEqual(rulesOf(group), [...handMade, 'tcp 80 0.0.0.0/0', 'tcp 8080 0.0.0.0/0']);
    const outages = world.watchPath(world.balancerOf().dnsName, 80);

    await world.controller.kill();
    await world.kube.delete('services', 'other');
    await world.start();
    await eventually(() => assert.deepEqual(rulesOf(group), [...handMade, 'tcp 80 0.0.0.0/0']));
    assert.deepEqual(outages, []);

    await world.deleteService();
    assert.deepEqual(world.inventory(), before);
  });

  it('makes the condition false while a rule of its own is wider than the source ranges', async () => {
    const { world, group, settings } = await startWithGroup([tcp(22, OFFICE), tcp(443, '0.0.0.0/0')]);
    await world.serve({ ports: [80, 443], settings });

    await world.setRanges([OFFICE]);
    const message = await world.notReady('SourceRangesNotEnforced');
    assert.match(message, /tcp 443 from 0\.0\.0\.0\/0/);
    assert.doesNotMatch(message, /tcp 80 /);
    assert.deepEqual(rulesOf(group), [SSH, 'tcp 443 0.0.0.0/0', `tcp 443 ${OFFICE}`, `tcp 80 ${OFFICE}`]);

    await world.setPorts('web', [80]);
    await world.ready();
    await eventually(() => assert.deepEqual(rulesOf(group), [SSH, 'tcp 443 0.0.0.0/0', `tcp 80 ${OFFICE}`]));
  });
});
