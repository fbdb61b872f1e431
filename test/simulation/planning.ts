// Compares what `outrigger plan` prints with what the controller then does.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { assertConverges } from './convergence.ts';
import { BALANCER_TYPES, NAMES, specs } from './model.ts';
import { Simulation } from './simulation.ts';

const SETTLE_MS = 50_000;

/** Two Services, and what becomes of each and of the Nodes while no controller runs. */
export const edits = fc.record({
  balancerType: fc.constantFrom(...BALANCER_TYPES),
  sharedGroup: fc.boolean(),
  versions: fc.tuple(...NAMES.map(() => fc.tuple(...[1, 2].map(() => fc.option(specs, { nil: undefined }))))),
  nodes: fc.constantFrom('stay', 'join', 'leave'),
});

export function assertPlanComesTrue(harness, { versions, nodes, ...options }) {
  const managedNlbs = versions.flat().some((spec) => spec?.userGroup);
  return Simulation.with(harness, { ...options, managedNlbs }, async (sim) => {
    const put = async (version) => {
      for (const [index, name] of NAMES.entries()) {
        const spec = versions[index][version];
        await (spec ? sim.apply(name, spec) : sim.remove(name));
      }
    };
    await put(0);
    await assertConverges(sim);
    sim.process.kill();
    await put(1);
    if (nodes === 'join') await sim.join({ zone: 'c', ownGroup: true, tainted: false });
    if (nodes === 'leave') await sim.leave('exclude');

    const printed = await printedSteps(sim);
    sim.log.length = 0;
    await sim.restart();
    await sim.advance(SETTLE_MS);
    const taken = sim.log.map((line) => JSON.parse(line)).filter(({ step }) => step);
    assert.deepEqual(taken.map(({ msg }) => msg).sort(), printed.sort());
  });
}

async function printedSteps(sim) {
  const { balancerOptionsOf, describeChange, isCloudAction, previewServices } = sim.product;
  const run = sim.runTool((ctx, { cloud, flags, nodes, listServices }) =>
    previewServices(ctx, {
      cloud,
      options: balancerOptionsOf(flags),
      nodes,
      services: listServices(),
      listEndpointSlices: async () => [],
    }),
  );
  await sim.clock.advance(SETTLE_MS, () => sim.tools.size === 0);
  return (await run)
    .flatMap(({ steps }) => steps)
    .filter(({ action, change }) => change.resource !== 'Service' && isCloudAction(action))
    .map(({ change }) => describeChange(change));
}
