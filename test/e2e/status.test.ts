import assert from 'node:assert/strict';
import { createBalancingWorld } from './balancers/fixture.ts';
import { createPolicyWorld } from './balancers/policy-fixture.ts';
import { NASTY, readerKubeconfig, tool, toolJson } from './tools-fixture.ts';

describe('outrigger status', () => {
  it('lists every Service and then the retained balancers, and writes nothing', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const controller = await world.start();
    await Promise.all([
      world.serve(),
      world.serve({ name: 'stream', settings: { type: 'nlb' } }),
      world.serve({ name: 'old', settings: { 'outrigger.ccm/deletion-policy': 'retain' } }),
      world.refused('InvalidAnnotation', { name: 'typo', settings: { 'connection-idle-timeout': NASTY } }),
      world.createService({ name: 'inner', spec: { type: 'ClusterIP' } }),
    ]);
    const retained = world.balancerOf('old');
    await world.deleteService('old');
    await controller.stop();
    await world.annotate({ 'outrigger.ccm/paused': 'true' }, 'stream');
    const { conditions } = (await world.kube.service('web')).status;
    const replacing = {
      ...conditions[0],
      type: 'LoadBalancerReplacing',
      status: 'True',
      reason: 'Overlap',
      message: `5m left${NASTY}`,
    };
    await world.kube.patchStatus('services', 'web', { conditions: [...conditions, replacing] });
    world.nodes[0].instance.failsProbes = true;
    const kubeconfig = await readerKubeconfig(world);
    world.takeWrites();

    const [text, json, inspection] = await Promise.all([
      tool(world, 'status', [], { kubeconfig }),
      toolJson(world, 'status', [], { kubeconfig }),
      tool(world, 'inspect', ['web'], { kubeconfig }),
    ]);

    assert.deepEqual([text.code, json.code, world.takeWrites()], [2, 2, []], text.output);
    const lines = text.stdout.split('\n');
    assert.deepEqual(
      lines.slice(1, 5).map((line) => line.split(/ {2,}/).slice(0, 5).join('|')),
      [
        'default/stream|NLB|yes|1/2|paused',
        'default/typo|CLB|no|0/0|InvalidAnnotation',
        'default/web|CLB|yes|1/2|replacing (Overlap)',
        '',
      ],
    );
    assert.match(text.stdout, RegExp(`^${retained.name} +default/old +${retained.name}-`, 'm'));
    assert.match(text.stdout, /1 in trouble: run outrigger inspect default\/typo/);
    assert.deepEqual(
      lines.filter(({ length }) => length > 100),
      [],
    );
    assert.deepEqual(json.services[2], {
      service: 'default/web',
      kind: 'CLB',
      balancers: [world.balancerOf().name],
      addresses: [world.balancerOf().dnsName],
      ready: true,
      backends: { registered: 2, healthy: 1 },
      paused: false,
      deleting: false,
      replacing: { stage: 'Overlap', message: replacing.message },
      failedReads: [],
    });
    assert.deepEqual(json.retained, [
      { name: retained.name, address: retained.dnsName, service: 'default/old' },
    ]);
    assert.match(inspection.stdout, /Being replaced: 5m left\\u001b/);
  });

  it('shows health as unknown under a published policy, and asks each API only once', async () => {
    const world = await createPolicyWorld('osc-1.x');
    const { env } = world;
    const controller = await world.start({ env });
    await Promise.all(['web', 'api', 'db'].map((name) => world.serve({ name })));
    await controller.stop();
    world.cloud.calls.length = 0;

    const { code, stdout } = await tool(world, 'status', ['--wide'], { env });

    assert.equal(code, 0, stdout);
    assert.match(stdout, RegExp(`^default/web +LBU +yes +unknown +- +${world.balancerOf().dnsName}$`, 'm'));
    const reads = world.cloud.calls.map(({ action }) => action).filter((action) => action.endsWith('Health'));
    assert.deepEqual(reads, ['ReadVmsHealth', 'DescribeInstanceHealth']);
  });
});
