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
  return Simulation.with(harness, { ...options, managedNlbs, groupNames: new Map() }, async (sim) => {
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
    const expectedRules = rulesAfter(sim, printed);
    sim.log.length = 0;
    await sim.restart();
    await sim.advance(SETTLE_MS);
    const taken = sim.log.map((line) => JSON.parse(line)).filter(({ step }) => step);
    const { describeChange } = sim.product;
    assert.deepEqual(
      comparable(
        sim,
        taken.map(({ msg }) => msg),
      ),
      comparable(
        sim,
        printed.map(({ change }) => describeChange(change)),
      ),
    );
    assert.deepEqual(rulesAfter(sim, []), expectedRules);
  });
}

/**
 * The controller merges the writes to a shared group as they happen to arrive, so rules are compared by their
 * result. The listener that tries a new target group comes and goes.
 */
function comparable(sim, texts) {
  const compared = texts.filter(
    (text) => !/^\w+ (rule|Outrigger's own tags)|^\w+ listener \w+ 6553\d /.test(text),
  );
  return [...new Set(compared.map((text) => withGroupNames(sim, text)))].sort();
}

/** The rules of every group, once these steps are taken. */
function rulesAfter(sim, steps) {
  const textOf = (groupId, { protocol, fromPort, source }) =>
    withGroupNames(sim, `${groupId} ${protocol} ${protocol === '-1' ? '' : fromPort} ${source}`);
  const groups = [...sim.cloud.state.groups.values()];
  let all = groups.flatMap(({ id, rules }) => rules.map((rule) => textOf(id, rule)));
  for (const { action } of steps) {
    const named = action.rules?.map((rule) => textOf(action.groupId, rule));
    if (action.kind === 'authorize') all.push(...named);
    if (action.kind === 'revoke') all = all.filter((rule) => !named.includes(rule));
    if (action.kind === 'delete-group')
      all = all.filter((rule) => !rule.startsWith(withGroupNames(sim, `${action.groupId} `)));
  }
  return all.sort();
}

/** A plan calls a group that is yet to be made `<name>`. */
function withGroupNames({ cloud, groupNames }, text) {
  for (const { id, name } of cloud.state.groups.values()) groupNames.set(id, name);
  return text.replace(/(?<![\w-])sg-\w+/g, (id) => `<${groupNames.get(id)}>`);
}

async function printedSteps(sim) {
  const { balancerOptionsOf, isCloudAction, previewServices } = sim.product;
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
    .filter(({ action, change }) => change.resource !== 'Service' && isCloudAction(action));
}
