import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { kubectl } from '../support/chart.ts';
import { ROOT } from '../support/delivery-tools.ts';
import { addressOf, eachCloud, eventually, scratchFile } from '../support/rig.ts';
import { createBalancingWorld } from './balancers/fixture.ts';

/** Its pool is applied by interop/pool-delivery, with the chart that it needs. */
const POOL_GUIDE = 'docs/node-pools.md';
const CLOUDS = { '# AWS': ['aws'], '# Outscale': ['osc'], '# AWS or Outscale': ['aws', 'osc'] };

const pages = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)];
const manifests = pages
  .filter((page) => page.endsWith('.md') && page !== POOL_GUIDE)
  .flatMap((page) =>
    [...readFileSync(join(ROOT, page), 'utf8').matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text),
  )
  .filter((text) => /^kind:/m.test(text));

/** Gives the cloud the certificates, subnets and IPs that the manifests name. */
function seedWhatIsNamed({ cloud, cluster }, text: string) {
  const named = (pattern) => [...new Set(text.match(pattern))];
  for (const id of named(/arn:aws:acm:\S+/g)) cloud.addCertificate({ id });
  for (const id of named(/eipalloc-\w+/g)) cloud.addPublicIp({ id });
  named(/subnet-0\w+/g).forEach((id, index) => cluster.addSubnet({ id, zone: cloud.region + 'ab'[index] }));
}

async function applyUntilReady(world, text: string) {
  const { metadata, spec } = parse(text);
  const existing = await world.kube.find('services', metadata.name);
  await kubectl(world, 'apply', '--validate=strict', '--filename', scratchFile('service.yaml', text));
  // The only edit in the docs is a replacement, and until that begins the condition is the old one.
  if (existing)
    await eventually(async () =>
      assert.notEqual(addressOf(await world.kube.service(metadata.name)), addressOf(existing)),
    );
  const service = await world.ready(metadata.name);
  for (const { port } of spec.ports)
    assert.equal(world.cloud.obstacle(addressOf(service), port), undefined, text);
  return service;
}

describe('the manifests in the docs', () => {
  it('each name their cloud', () => {
    assert.ok(manifests.length > 0);
    for (const text of manifests) assert.ok(text.split('\n')[0] in CLOUDS, text);
  });

  eachCloud((dialect) => {
    const ofCloud = manifests.filter((text) => CLOUDS[text.split('\n')[0]]?.includes(dialect));

    it('become ready without a warning, and carry traffic', async () => {
      const world = await createBalancingWorld({ dialect });
      seedWhatIsNamed(world, ofCloud.join());
      await world.start();
      for (const text of ofCloud) await applyUntilReady(world, text);
      const warnings = await world.kube.list('events', { fieldSelector: 'type=Warning' });
      assert.deepEqual(
        warnings.map(({ message }) => message),
        [],
      );
    });

    it('keep a retained address for a cluster that is built again', async () => {
      const text = ofCloud.find((each) => each.includes('deletion-policy: retain'));
      const world = await createBalancingWorld({ dialect });
      await world.start();
      const before = await applyUntilReady(world, text);
      await world.deleteService(before.metadata.name);
      await world.controller.stop();
      for (const { name, instance } of world.nodes) {
        await world.kube.delete('nodes', name);
        world.cloud.setInstanceState(instance.id, 'terminated');
      }

      await world.joinNode({ tainted: false });
      await world.start();
      assert.equal(addressOf(await applyUntilReady(world, text)), addressOf(before));
    });
  });
});
