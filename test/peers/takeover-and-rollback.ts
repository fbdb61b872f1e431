// Takeover and rollback tests, shared by every Go controller and policy.
import assert from 'node:assert/strict';
import type { Program } from '../../sandbox/processes/program.ts';
import { assertTakeoverChangesNothing, ingressOf, takeOver } from '../interop/adoption.ts';
import { snapshot } from '../interop/snapshot.ts';
import { warningsOf } from '../support/peer.ts';
import { addressOf, eventually, type World } from '../support/rig.ts';
import { untilEnsured } from './go-controller.ts';

/** Long enough for cloud-provider-osc, which collects its groups every two minutes. */
const SLOW_WAIT = { timeoutMs: 150_000 };
const TEST_TIMEOUT_MS = 400_000;

export interface PeerSetup {
  /** With `nodes`, and with the policy in force. */
  createWorld(): Promise<World>;
  startPeer(world): Promise<Program>;
  /** Creates the Services, and gives their keys. Those named `plain` are edited later. */
  apply(world): Promise<string[]>;
  assertServed(world, keys: string[]): Promise<void>;
  /** The Warning events that Outrigger has reason to send. */
  warnings?: RegExp[];
  /** The part of a snapshot that the peer must leave as it finds it. All of it by default. */
  keptByPeer?(cloud: ReturnType<typeof snapshot>): unknown;
}

export function testTakeoverAndRollback(setup: PeerSetup) {
  const { createWorld, startPeer, apply, assertServed, warnings, keptByPeer = (all) => all } = setup;

  it('is taken over with no write beyond our own tags, and its balancers are then edited and deleted', async () => {
    const world = await createWorld();
    const emptyCloud = snapshot(world.cloud);
    const keys = await apply(world);
    const peer = await startPeer(world);
    await untilEnsured(peer, keys);
    // Its event goes out before the status does.
    await eventually(() => assertServed(world, keys));
    await peer.kill();
    assert.deepEqual(deniedActions(world), []);

    await assertTakeoverChangesNothing(world, keys, warnings);
    await assertManagesServices(world, setup, keys, emptyCloud);
  }).timeout(TEST_TIMEOUT_MS);

  it('takes our balancers back under the same names and addresses, and edits and deletes them', async () => {
    const world = await createWorld();
    const emptyCloud = snapshot(world.cloud);
    const keys = await apply(world);
    const controller = await takeOver(world, keys);
    await eventually(() => assertServed(world, keys));
    await controller.stop();
    const [cloudBefore, ingressBefore] = [snapshot(world.cloud), await ingressOf(world)];
    world.cloud.calls.length = 0;

    const peer = await startPeer(world);
    await untilEnsured(peer, keys);
    assert.deepEqual(keptByPeer(snapshot(world.cloud)), keptByPeer(cloudBefore));
    assert.deepEqual(await ingressOf(world), ingressBefore);
    assert.deepEqual(warningsOf(peer), []);
    await assertServed(world, keys);

    await assertManagesServices(world, setup, keys, emptyCloud);
    assert.deepEqual(deniedActions(world), []);
  }).timeout(TEST_TIMEOUT_MS);
}

/**
 * The controller that is running now initialises and registers a new Node, applies edits, and leaks nothing
 * on deletion.
 */
async function assertManagesServices(world, { assertServed }: PeerSetup, keys: string[], emptyCloud) {
  const node = await world.joinNode();
  world.nodes.push(node);
  await world.initialised(node.name);
  await eventually(() => assertServed(world, keys), SLOW_WAIT);

  const edited = keys.filter((key) => key.endsWith('/plain'));
  assert.ok(edited.length > 0);
  for (const [index, key] of edited.entries()) await moveListeners(world, key, 30_001 + index);

  await Promise.all(keys.map((key) => world.kube.delete('services', key)));
  await eventually(async () => {
    for (const key of keys) assert.ok(!(await world.kube.find('services', key)), `${key} still exists`);
    assert.deepEqual(snapshot(world.cloud), emptyCloud);
  }, SLOW_WAIT);
}

/**
 * A listener gets another node port, one is added and one goes. The address stays. Port 80 is left alone:
 * cloud-provider-osc 1.34 does not move the health check along with the first node port.
 */
async function moveListeners(world, key: string, nodePort: number) {
  const service = await world.kube.service(key);
  const [address, [first]] = [addressOf(service), service.spec.ports];
  for (const others of [[{ port: 8080, nodePort }, 9090], [9090]]) {
    const { spec } = await world.setPorts(key, [first, ...others]);
    await eventually(async () => {
      for (const { port, nodePort } of spec.ports)
        assert.match((await world.cloud.fetch(address, port)).body, new RegExp(`port ${nodePort}$`, 'm'));
      assert.equal(world.cloud.hasPath(address, 8080), others.length > 1);
    }, SLOW_WAIT);
  }
}

function deniedActions({ cloud }: World) {
  return [...new Set(cloud.denials().map(({ denied }) => denied))];
}
