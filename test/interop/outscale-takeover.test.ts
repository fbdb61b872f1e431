import assert from 'node:assert/strict';
import { publishedPolicy } from '../../sandbox/cloud/index.ts';
import type { ServiceOptions } from '../support/kube-world.ts';
import { createWorld, eventually } from '../support/rig.ts';
import { assertTakeoverChangesNothing } from './adoption.ts';
import { buildAsPredecessor, type Generation, type Layout } from './outscale-predecessors.ts';
import { snapshot } from './snapshot.ts';

const AWS = 'service.beta.kubernetes.io/aws-load-balancer';
const OSC = 'service.beta.kubernetes.io/osc-load-balancer';
const OFFICE_IP = '192.0.2.7';

type Entry = ServiceOptions & Layout;

const COMMON: Entry[] = [
  { name: 'web', ports: [80, 443] },
  { name: 'web', namespace: 'staging' },
  { name: 'office', spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] } },
  { name: 'named', annotations: { [`${OSC}-name`]: 'shop-front' }, names: () => ['shop-front'] },
  { name: 'proxied', annotations: { [`${AWS}-proxy-protocol`]: '*' }, hasProxyProtocol: true },
];

const SERVICES: Record<Generation, Entry[]> = {
  'cloud-provider-osc 0.2.8': [
    ...COMMON,
    { name: 'short', annotations: { [`${OSC}-name-length`]: '20' }, names: (uid) => [uid.slice(0, 20)] },
  ],
  'cloud-provider-osc 1': [
    ...COMMON,
    {
      name: 'twins',
      annotations: { [`${OSC}-instances`]: '2' },
      names: (uid) => ['a', 'b'].map((letter) => `${uid.slice(0, 30)}-${letter}`),
    },
    {
      name: 'by-ip',
      annotations: { [`${OSC}-name`]: 'by-ip', [`${OSC}-ingress-address`]: 'ip' },
      names: () => ['by-ip'],
      publishesIp: true,
    },
  ],
};

/** Without a policy, everything is allowed. */
const CASES = [
  ['cloud-provider-osc 0.2.8', undefined],
  ['cloud-provider-osc 0.2.8', 'osc-0.2'],
  ['cloud-provider-osc 1', undefined],
  ['cloud-provider-osc 1', 'osc-1.x'],
  ['cloud-provider-osc 1', 'osc-1.x-early'],
] as const;

describe('taking over on Outscale', () => {
  for (const [generation, policy] of CASES) {
    const entries = SERVICES[generation];
    it(`adopts the LBUs of ${generation} under ${policy ?? 'full rights'} with no write beyond our own tags`, async () => {
      const world = await createWorld({
        dialect: 'osc',
        cloud: { policy: policy && publishedPolicy(policy) },
      });
      const { cloud } = world;
      const first = await world.joinNode({ tainted: false });
      const emptyCloud = snapshot(cloud);
      const keys: string[] = [];
      for (const entry of entries) {
        keys.push(
          await buildAsPredecessor(
            world,
            generation,
            await world.createService(entry),
            [first.instance.id],
            entry,
          ),
        );
      }

      await assertTakeoverChangesNothing(world, keys);

      const second = await world.joinNode({ tainted: false });
      await world.kube.delete('nodes', first.name);
      for (const { dnsName } of cloud.state.balancers.values()) {
        await eventually(async () =>
          assert.match(
            (await cloud.fetch(dnsName, 80, { sourceIp: OFFICE_IP })).body,
            RegExp(second.instance.id),
          ),
        );
      }
      await Promise.all(keys.map((key) => world.deleteService(key)));
      await eventually(() => assert.deepEqual(snapshot(cloud), emptyCloud));
    });
  }
});
