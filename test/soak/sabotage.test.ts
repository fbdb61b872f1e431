// Mutation tests for the simulation: each promise is broken on purpose, and the simulation must report that
// promise.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import fc from 'fast-check';
import { bundledProduct } from '../simulation/bundle.ts';
import { runHistory } from '../simulation/history.ts';
import { histories, poolHistories, replacements } from '../simulation/model.ts';
import { createHarness } from '../simulation/simulation.ts';
import { sharedControlPlane } from '../support/shared-control-plane.ts';

const MOST_HISTORIES = 5000;

const has =
  (...tests) =>
  ({ events }) =>
    tests.every((test) => events.some(test));

/** `needs` passes over the histories that cannot show it, to save time. */
const SABOTAGE = [
  {
    promise: 1,
    what: 'balancers are claimed without the cluster tag',
    edits: [
      ['loadbalancer/observe/group-proof.ts', 'return cluster.owns(balancer.tags)', 'return true'],
      ['loadbalancer/observe/ownership.ts', '&& cluster.owns(tags) ? key', '? key'],
    ],
  },
  {
    promise: 1,
    what: 'a retained balancer is deleted',
    edits: [['loadbalancer/spec/mode.ts', "deletionPolicy === 'retain'", 'false']],
  },
  {
    promise: 1,
    what: 'a paused Service is served',
    needs: has(({ kind, name }) => kind === 'pause' && name === 'web'),
    edits: [
      ['loadbalancer/evaluate.ts', 'toPlan(pause(inputs))', "planInPlace({ ...inputs, intent: 'ensure' })"],
    ],
  },
  {
    promise: 2,
    what: 'rules in shared groups are never revoked',
    edits: [
      ['loadbalancer/security-groups/shared-group.ts', '!claimIndex.needsRule(group.id, rule)', 'false'],
    ],
  },
  {
    promise: 3,
    what: 'old rules go before new ones are added',
    edits: [['loadbalancer/in-place.ts', '...groups.before,', '...groups.after, ...groups.before,']],
  },
  {
    promise: 4,
    what: 'one read that misses an instance deletes its Node',
    needs: has(
      ({ how }) => ['notReady', 'stop'].includes(how),
      ({ what }) => what === 'hideInstances',
    ),
    edits: [
      [
        'instances/lifecycle-plan.ts',
        'return planForUnlisted(check)',
        "return { kind: 'delete', why: 'unlisted' }",
      ],
    ],
  },
  {
    promise: 4,
    what: 'any trouble with routes makes a Node unschedulable',
    needs: ({ routes }) => routes,
    edits: [['routes/network-condition.ts', 'return isDue ?', 'return current?.message !== message ?']],
  },
  {
    promise: 5,
    what: 'an invalid annotation is passed over',
    edits: [['loadbalancer/spec/settings.ts', "yield refusal('InvalidAnnotation', message, setting);", '']],
  },
  {
    promise: 6,
    what: "a predecessor's default is overwritten",
    edits: [['loadbalancer/adoption/inherit.ts', 'stored.adopted ? differences : []', '[]']],
  },
  {
    promise: 7,
    what: 'there is no sweep',
    edits: [['loadbalancer/controller.ts', 'every(this.options.resyncPeriodMs,', 'every(0,']],
  },
  {
    promise: 7,
    what: 'changes to Nodes wait for the sweep',
    edits: [['loadbalancer/controller.ts', '(affected) => this.#followNodes(affected)', '() => undefined']],
  },
  {
    promise: 8,
    what: 'the credentials are logged',
    edits: [
      ['cloud/connect.ts', 'const invoker =', 'log.trace(await access.credentials()); const invoker ='],
    ],
  },
  {
    promise: 3,
    what: 'one read proves that something is gone',
    edits: [['cloud/inventory/absences.ts', 'readAt - since >= this.lagMs', 'true']],
  },
  {
    promise: 3,
    what: 'the first reads after a start are believed',
    needs: has(({ what, restarts }) => what === 'emptyList' && restarts),
    edits: [['loadbalancer/observe/read-check.ts', '!observed.showsAllWrites &&', 'false &&']],
  },
  {
    promise: 5,
    what: 'a narrower range waits for the rest of the Service',
    edits: [['loadbalancer/security-groups/narrowing.ts', 'if (!asked)', 'if (true)']],
  },
  {
    promise: 1,
    what: 'a name is neither locked nor checked after the create',
    needs: ({ sameName }) => sameName,
    edits: [
      ['loadbalancer/apply/name-locks.ts', 'taken !== undefined', 'false'],
      ['cloud/inventory/writer.ts', 'checksOwner &&', 'false &&'],
    ],
  },
  {
    promise: 3,
    what: 'the last backend goes without a healthy successor',
    needs: ({ slowCloud }) => slowCloud,
    edits: [['loadbalancer/plan/backends.ts', 'const waits =', 'const waits = false &&']],
  },
  {
    promise: 3,
    what: 'a new balancer is published before it has a healthy backend',
    of: replacements,
    needs: ({ slowCloud }) => slowCloud,
    edits: [['loadbalancer/replacement/stages.ts', 'oldListeners?.length === 0', 'true']],
  },
  {
    promise: 3,
    what: 'a replaced balancer gets no overlap',
    of: replacements,
    edits: [['loadbalancer/replacement/stages.ts', 'endsAt <= now && since', 'since']],
  },
  {
    poolPromise: 1,
    what: 'a launch without a clear answer counts as refused',
    of: poolHistories,
    needs: has(({ what }) => what === 'lostReply'),
    edits: [['pools/machine-applier.ts', "['unavailable', 'exists']", "['exists']"]],
  },
  {
    poolPromise: 2,
    what: 'a Machine is deleted as soon as it has a successor',
    of: poolHistories,
    edits: [['pools/plan/pool-plan.ts', 'isPaused || !isServing(inputs, newest)', 'false']],
  },
  {
    poolPromise: 4,
    what: 'there is no drain',
    of: poolHistories,
    edits: [['pools/plan/removal-plan.ts', 'inputs.drain && !isDown', 'false']],
  },
];

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

function sabotaged({ edits }) {
  const sources = new Map(
    edits.map(([file, right, wrong]) => {
      const path = pathOf(`../../src/${file}`);
      const source = readFileSync(path, 'utf8');
      assert.ok(source.includes(right), `${file} no longer holds ${right}`);
      return [path, source.replace(right, wrong)];
    }),
  );
  return bundledProduct(sources);
}

describe('the simulation notices', function () {
  this.timeout(0);
  for (const sabotage of SABOTAGE) {
    const promise = sabotage.promise ? `Promise ${sabotage.promise}` : `Pool promise ${sabotage.poolPromise}`;
    it(`that ${promise.toLowerCase()} is broken when ${sabotage.what}`, async function () {
      const harness = await createHarness(await sabotaged(sabotage), await sharedControlPlane());
      for (const [index, history] of fc
        .sample(sabotage.of ?? histories, { seed: 1, numRuns: MOST_HISTORIES })
        .entries()) {
        if (sabotage.needs?.(history) === false) continue;
        const failure = await runHistory(harness, history).catch((error) => error);
        if (failure?.message.startsWith(`${promise}:`))
          return void (this.test.title += `, in history ${index + 1}`);
      }
      assert.fail(`${MOST_HISTORIES} histories did not show it`);
    });
  }
});
