import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { addressOf, afterTest, eventually } from '../../support/rig.ts';

export const REPLACE = { 'outrigger.ccm/replace': 'true' };
export const HOUR_MS = 3_600_000;
const REQUEST_GAP_MS = 20;

export async function replacementOf(world, key = 'web') {
  const { conditions = [] } = (await world.kube.service(key)).status;
  return conditions.find(({ type }) => type === 'LoadBalancerReplacing');
}

/** Waits until the replacement is at this stage, or over if there is none. Gives its message. */
export function untilStage(world, stage, key = 'web') {
  return eventually(async () => {
    const { conditions = [] } = (await world.kube.service(key)).status;
    const condition = conditions.find(({ type }) => type === 'LoadBalancerReplacing');
    assert.equal(condition?.reason, stage, JSON.stringify(conditions));
    return condition?.message;
  });
}

export async function addressNow(world, key = 'web') {
  return addressOf(await world.kube.service(key));
}

/** Sends requests over real TCP, one after another and after each cloud write, until it is stopped. */
export function startClient(world, resolve, sourceIp) {
  const client = { successes: 0, failures: [], stop };
  let isRunning = true;
  const request = async () => {
    try {
      assert.equal((await world.cloud.fetch(await resolve(), 80, { sourceIp })).status, 200);
      client.successes++;
    } catch (error) {
      if (isRunning) client.failures.push(error.message);
    }
  };
  const unsubscribe = world.cloud.onCall(({ write }) => (write ? request() : undefined));
  const loop = (async () => {
    for (; isRunning; await sleep(REQUEST_GAP_MS)) await request();
  })();
  async function stop() {
    isRunning = false;
    unsubscribe();
    await loop;
  }
  afterTest(stop);
  return client;
}
