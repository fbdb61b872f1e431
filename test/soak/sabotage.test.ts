// Mutation tests for the simulation: each promise is broken on purpose, and the simulation must report that
// promise.
import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import fc from 'fast-check';
import { runHistory } from '../simulation/history.ts';
import { histories } from '../simulation/model.ts';
import { createHarness } from '../simulation/simulation.ts';
import { sharedControlPlane } from '../support/shared-control-plane.ts';
import { afterTest } from '../support/teardown.ts';

const MOST_HISTORIES = 400;

const SABOTAGE = [
  {
    promise: 1,
    what: 'balancers are claimed without the cluster tag',
    file: 'loadbalancer/observe/find-owned.ts',
    swap: ['!cloud.cluster.owns(balancer.tags)', 'false'],
  },
  {
    promise: 1,
    what: 'a retained balancer is deleted',
    file: 'loadbalancer/spec/mode.ts',
    swap: ["deletionPolicy === 'retain'", 'false'],
  },
  {
    promise: 1,
    what: 'a paused Service is served',
    file: 'loadbalancer/observe/observer.ts',
    swap: ['isPaused(service, balancing, this.options.paused)', 'false'],
  },
  {
    promise: 2,
    what: 'rules in shared groups are never revoked',
    file: 'loadbalancer/security-groups/shared-group.ts',
    swap: ['!claimIndex.needsRule(group.id, rule)', 'false'],
  },
  {
    promise: 3,
    what: 'old rules go before new ones are added',
    file: 'loadbalancer/evaluate.ts',
    swap: ['...groups.before,', '...groups.after, ...groups.before,'],
  },
  {
    promise: 4,
    what: 'one read that misses an instance deletes its Node',
    file: 'instances/lifecycle-plan.ts',
    swap: ['return planForUnlisted(check)', "return { kind: 'delete', why: 'unlisted' }"],
  },
  {
    promise: 5,
    what: 'an invalid annotation is passed over',
    file: 'loadbalancer/spec/settings.ts',
    swap: ["yield refusal('InvalidAnnotation', message, setting);", ''],
  },
  {
    promise: 6,
    what: "a predecessor's default is overwritten",
    file: 'loadbalancer/adoption/inherit.ts',
    swap: ['stored.adopted ? differences : []', '[]'],
  },
  {
    promise: 7,
    what: 'there is no sweep',
    file: 'loadbalancer/controller.ts',
    swap: ['every(this.options.resyncPeriodMs,', 'every(0,'],
  },
  {
    promise: 7,
    what: 'changes to Nodes wait for the sweep',
    file: 'loadbalancer/controller.ts',
    swap: ['(affected) => this.#followNodes(affected)', '() => undefined'],
  },
  {
    promise: 8,
    what: 'the credentials are logged',
    file: 'cloud/connect.ts',
    swap: ['const invoker =', 'log.trace(await access.credentials()); const invoker ='],
  },
];

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

async function sabotaged({ what, file, swap: [right, wrong] }) {
  const source = readFileSync(pathOf(`../../src/${file}`), 'utf8');
  assert.ok(source.includes(right), `${file} no longer holds ${right}`);
  const contents = source.replace(right, wrong);
  // Inside the checkout, where its imports resolve.
  const outfile = pathOf(`../../node_modules/.cache/${what.replace(/\W+/g, '-')}.mjs`);
  afterTest(() => rmSync(outfile));
  await build({
    entryPoints: [pathOf('../simulation/product.ts')],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    logLevel: 'error',
    plugins: [
      {
        name: 'sabotage',
        setup: (bundler) =>
          bundler.onLoad({ filter: new RegExp(`src/${file}$`) }, () => ({ contents, loader: 'ts' })),
      },
    ],
  });
  return import(outfile);
}

describe('the simulation notices', function () {
  this.timeout(0);
  for (const sabotage of SABOTAGE) {
    it(`that promise ${sabotage.promise} is broken when ${sabotage.what}`, async function () {
      const harness = await createHarness(await sabotaged(sabotage), await sharedControlPlane());
      for (const [index, history] of fc.sample(histories, { seed: 1, numRuns: MOST_HISTORIES }).entries()) {
        const failure = await runHistory(harness, history).catch((error) => error);
        if (failure?.message.startsWith(`Promise ${sabotage.promise}:`))
          return void (this.test.title += `, in history ${index + 1}`);
      }
      assert.fail(`${MOST_HISTORIES} histories did not show it`);
    });
  }
});
