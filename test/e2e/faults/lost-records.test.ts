import assert from 'node:assert/strict';
import { eventually } from '../../support/rig.ts';
import { createBalancingWorld, tcp } from '../balancers/fixture.ts';
import { tool, toolJson } from '../tools-fixture.ts';

const RETAIN = { 'outrigger.ccm/deletion-policy': 'retain' };

/** As `kubectl replace` does: the manifest alone, so without the finalizer. */
function replaceWithClusterIp({ kube }, { metadata: { name, annotations }, spec }) {
  return kube.request('PUT', `/api/v1/namespaces/default/services/${name}`, {
    metadata: { name, annotations },
    spec: { clusterIP: spec.clusterIP, ports: [{ port: 80 }] },
  });
}

describe('a resource that could outlive our record of it', () => {
  for (const isRunning of [true, false])
    it(`goes by its policy when its Service is replaced while the controller ${isRunning ? 'runs' : 'is down'}`, async () => {
      const world = await createBalancingWorld({ dialect: 'aws' });
      await world.start();
      const services = await Promise.all([
        world.serve(),
        world.serve({ name: 'network', settings: { type: 'nlb' } }),
        world.serve({ name: 'kept', settings: RETAIN }),
      ]);
      if (!isRunning) await world.controller.stop();
      for (const service of services) await replaceWithClusterIp(world, service);
      if (!isRunning) await world.start();

      await eventually(async () => {
        const { balancers, targetGroups } = world.inventory();
        const { name, instanceIds } = world.balancerOf('kept');
        assert.deepEqual([balancers, targetGroups, instanceIds, world.groupsOf()], [[name], [], [], []]);
        for (const { metadata, status } of await Promise.all(
          ['web', 'network', 'kept'].map((key) => world.kube.service(key)),
        ))
          assert.deepEqual([metadata.finalizers, status.conditions ?? []], [undefined, []]);
      });
    });

  it('is listed by name when it is retained, apart from orphans', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.start();
    const names = ['one', 'two'];
    for (const [index, name] of names.entries()) {
      await world.serve({ name, settings: { ...RETAIN, ...(index === 1 && { type: 'nlb' }) } });
      await world.deleteService(name);
    }
    const [json, text] = await Promise.all([
      toolJson(world, 'orphans'),
      tool(world, 'orphans', ['--delete', '--yes']),
    ]);
    const expected = names.map((key) => {
      const { name, dnsName } = world.balancerOf(key);
      return { name, address: dnsName, service: `default/${key}` };
    });
    assert.deepEqual([json.code, json.orphans, json.retained], [0, [], expected]);
    for (const { name } of expected) assert.match(text.stdout, new RegExp(`Retained[^]*\\n  ${name} `));
  });

  it('is removed with its Node rules when cloud-provider-osc 1.34 built it', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, cluster } = world;
    const before = world.inventory();
    const tags = { ...cluster.clusterTags, 'kubernetes.io/service-name': 'default/gone' };
    const description = 'Security group for Kubernetes LB left (gone)';
    const group = world.addGroup({ name: 'k8s-elb-left', description, tags: { ...cluster.clusterTags } });
    const ports = [31080, 31443];
    cluster.nodeGroup.rules.push(...ports.map((port) => tcp(port, group.id)));
    cloud.addBalancer({
      name: 'left',
      subnetIds: [cluster.subnets[0].id],
      groupIds: [group.id],
      listeners: ports.map((instancePort) => ({ port: instancePort - 31000, instancePort })),
      tags,
    });

    const { code, output } = await tool(world, 'orphans', ['--delete', '--yes']);
    assert.equal(code, 0, output);
    assert.deepEqual(world.inventory(), before);
  });
});
