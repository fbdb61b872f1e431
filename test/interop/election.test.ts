import assert from 'node:assert/strict';
import { launchPeer, needsPeer, startPeer } from '../support/peer.ts';
import { createWorld, eventually, scratchFile } from '../support/rig.ts';

const MAIN = 'cloud-controller-manager';
const MIGRATION = 'cloud-provider-extraction-migration';
const ELECT = [
  '--leader-elect',
  '--leader-elect-lease-duration=4s',
  '--leader-elect-renew-deadline=3s',
  '--leader-elect-retry-period=500ms',
];
const SAME_LEASE = [...ELECT, `--leader-elect-resource-name=${MAIN}`];

const specOf = async (world, name: string) => (await world.kube.get('leases', `kube-system/${name}`)).spec;

/** Waits until the present holder has kept the Lease, by renewals, for longer than it lasts. */
async function assertKept(world, name: string) {
  const first = await specOf(world, name);
  const lapsesAt = Date.parse(first.renewTime) + (first.leaseDurationSeconds + 2) * 1000;
  await eventually(async () => Date.parse((await specOf(world, name)).renewTime) > lapsesAt);
  const { holderIdentity, leaseTransitions } = await specOf(world, name);
  assert.deepEqual([holderIdentity, leaseTransitions], [first.holderIdentity, first.leaseTransitions]);
}

describe('leader election with the Go peer', () => {
  needsPeer();

  it('waits while the peer leads, and takes over when it dies', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const peer = await startPeer(world, { args: SAME_LEASE });
    const controller = world.launch({ args: ELECT });
    await controller.untilLogged('standing by');
    await assertKept(world, MAIN);
    assert.deepEqual(controller.logged('controllers started'), []);

    await peer.kill();
    await controller.untilLogged('controllers started');
    assert.equal((await specOf(world, MAIN)).leaseTransitions, 1);
  });

  it('keeps the peer waiting, and releases in a form that it honours', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const controller = await world.start({ args: ELECT });
    const peer = await launchPeer(world, { args: SAME_LEASE });
    await peer.until('stand by', () => peer.output.includes('attempting to acquire leader lease'));
    await assertKept(world, MAIN);
    await peer.kill();
    await controller.stop();

    // Left to expire, this Lease would outlast the test.
    const patient = await world.start({ args: [...ELECT, '--leader-elect-lease-duration=1h'] });
    const next = await launchPeer(world, { args: SAME_LEASE });
    await next.until('stand by', () => next.output.includes('attempting to acquire leader lease'));
    await patient.stop();
    await next.until('lead', () => next.output.includes('successfully acquired lease'), 20_000);
  });

  it('initialises Nodes at once, and leaves the migrating controllers to the peer until it goes', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const config = scratchFile(
      'migration.yaml',
      `kind: LeaderMigrationConfiguration
apiVersion: controllermanager.config.k8s.io/v1
leaderName: ${MIGRATION}
controllerLeaders:
  - { name: service, component: '*' }
  - { name: route, component: '*' }
  - { name: cloud-node-lifecycle, component: '*' }
`,
    );
    const args = [...ELECT, '--enable-leader-migration', `--leader-migration-config=${config}`];
    const peer = await startPeer(world, { args });
    const controller = await world.start({ args });
    const groups = () => controller.logged('controllers started').map(({ controllers }) => controllers);
    await world.initialised((await world.joinNode()).name);
    await assertKept(world, MIGRATION);
    assert.deepEqual(groups(), [['cloud-node']]);

    await peer.kill();
    await controller.untilLogged('controllers started', 2);
    assert.ok(groups()[1].includes('cloud-node-lifecycle'));
    await controller.stop();
    for (const name of [MAIN, MIGRATION]) assert.ok(!(await specOf(world, name)).holderIdentity, name);
  });
});
