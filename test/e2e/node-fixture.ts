// What the tests of the Node controllers share.
import assert from 'node:assert/strict';
import { eventually, type World } from '../support/rig.ts';

export const MINUTE_MS = 60_000;

const ON_OAPI = {
  DescribeInstances: 'ReadVms',
  DescribeRouteTables: 'ReadRouteTables',
  ModifyInstanceAttribute: 'UpdateVm',
};

/** By the action's name on EC2, which covers its counterpart on OAPI. */
export function callsOf(world: World, action: string) {
  return world.cloud.calls.filter((call) => call.action === action || call.action === ON_OAPI[action]);
}

/** Waits for a periodic read to be made so many more times. */
export function moreCalls(world: World, action: string, count: number) {
  const target = callsOf(world, action).length + count;
  return eventually(() => callsOf(world, action).length >= target);
}

/** Waits for an event about the Node. */
export function eventAbout(world: World, { node }, reason: string, message = /./) {
  return eventually(async () => {
    const events = await world.kube.events(node);
    const event = events.find((each) => each.reason === reason && message.test(each.message));
    assert.ok(event, `no ${reason} ${message} in ${JSON.stringify(events.map((each) => each.message))}`);
    return event;
  });
}

/** Waits until the Node has these labels. `undefined` asks for one to be absent. */
export function labelled(world: World, name: string, expected: Record<string, string | undefined>) {
  return eventually(async () => {
    const { labels } = (await world.kube.node(name)).metadata;
    assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, labels[key]])), expected);
  });
}

export async function addressesOf(world: World, name: string) {
  const { addresses = [] } = (await world.kube.node(name)).status;
  return addresses.map(({ type, address }) => `${type} ${address}`);
}

export async function taintsOf(world: World, name: string) {
  return ((await world.kube.node(name)).spec.taints ?? []).map(({ key }) => key);
}

export async function versionOf(world: World, name: string) {
  return (await world.kube.node(name)).metadata.resourceVersion;
}
