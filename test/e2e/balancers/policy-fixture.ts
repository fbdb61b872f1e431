import assert from 'node:assert/strict';
import { PUBLISHED_POLICIES, publishedPolicy } from '../../../sandbox/cloud/index.ts';
import { eventually, FAST_SWEEPS, readyConditionOf } from '../../support/rig.ts';
import { createBalancingWorld } from './fixture.ts';

/** Longer than a denial is remembered. */
const DENIAL_EXPIRY_MS = 16 * 60_000;

/** A world as the users of this policy have it: their rights, their tags, and the endpoints of their chart. */
export async function createPolicyWorld(name, { policyOptions, ...options } = {}) {
  const dialect = PUBLISHED_POLICIES.aws.includes(name) ? 'aws' : 'osc';
  const world = await createBalancingWorld({ dialect, cluster: { kops: name === 'aws-kops' }, ...options });
  const policy = publishedPolicy(name, policyOptions);
  const env = name.startsWith('osc-1.x') ? { OSC_ENDPOINT_FCU: undefined } : {};
  world.cloud.policy = policy;
  return Object.assign(world, {
    env,
    policy,
    startUnderPolicy: (args = []) => world.start({ env, args: [FAST_SWEEPS, ...args] }),

    /** Changes the policy under the running controller, and lets it forget what was denied. */
    async setPolicy(changed) {
      world.cloud.policy = changed;
      await world.controller.advanceClock(DENIAL_EXPIRY_MS);
    },

    /** Waits until the Service is ready, with a condition that says this. */
    readySaying: (pattern, key = 'web') =>
      eventually(async () => {
        const condition = readyConditionOf(await world.kube.service(key));
        assert.match(condition?.message ?? '', pattern);
        assert.equal(condition.status, 'True', condition.message);
      }),

    async warnings() {
      const events = await world.kube.list('events', { fieldSelector: 'type=Warning' });
      return events.map(({ involvedObject, message }) => `${involvedObject.name}: ${message}`);
    },

    /** As `inventory`, less our own tags that were emptied for want of the right to remove them. */
    leftovers() {
      const { groups, ...rest } = world.inventory();
      const isSet = ([key, value]) => value !== '' || !key.startsWith('outrigger.ccm/');
      return {
        ...rest,
        groups: groups.map((group) => ({ ...group, tags: Object.entries(group.tags).filter(isSet) })),
      };
    },
  });
}
