// Replaces a balancer that cannot be changed in place. The generation that the Service asks for is planned in
// place. The other keeps its settings, and follows only the Nodes and narrower source ranges.

import { unique, without } from '../base/lists.ts';
import type { AnyBalancer } from '../cloud/model/network-balancers.ts';
import {
  isStored,
  otherThan,
  withProofs,
  withPublished,
  type GenerationName,
  type ReplacementRecord,
} from './adoption/replacement-record.ts';
import { ofKind, PREFIX, rawEntriesInStatus, retainedEntry } from './adoption/state-codec.ts';
import {
  chooseGeneration,
  doubtsAbout,
  keepSettings,
  misfitsIn,
  planSuccessor,
  type Choice,
  type Replacement,
} from './choose-generation.ts';
import { contextOf, toPlan } from './in-place.ts';
import type { Inputs } from './observe/inputs.ts';
import { registeredIdsOf } from './plan/backends.ts';
import { isAnnounced } from './plan/ingress.ts';
import { findKept, planRemoval } from './removal.ts';
import { combine, combineWithRemoval } from './replacement/combine.ts';
import { publishedGeneration, splitGenerations } from './replacement/generations.ts';
import {
  aboutToPublish,
  BEING_REPLACED,
  removing,
  unchanged,
  waitToPublish,
  waitToRetire,
} from './replacement/stages.ts';
import { afterNarrowing, planNarrowing } from './security-groups/narrowing.ts';
import type { Diagnostic } from './spec/diagnostics.ts';
import { storeState } from './steps/builders.ts';
import { balancersCreatedBy, type Plan, type Progress, type Step } from './steps/steps.ts';

/** Undefined if the Service does not ask for a replacement. `plan` is what can be done without one. */
export function startReplacement(inputs: Inputs, plan: Plan): Plan | undefined {
  const misfits = misfitsIn(plan);
  if (misfits.length === 0 || inputs.intent !== 'ensure') return undefined;
  const context = contextOf(inputs);
  if (context.settings.replace !== true) return undefined;
  const doubts = doubtsAbout(inputs);
  const refusedFor = (problems: readonly Diagnostic[]): Plan => ({
    ...plan,
    problems: unique([...problems, ...without(plan.problems, misfits)], ({ message }) => message),
  });
  if (doubts.length > 0) return refusedFor(doubts);

  const old = {
    balancers: context.serving,
    wasPublished: isAnnounced(context) || registeredIdsOf(context).size > 0,
    entries: rawEntriesInStatus(inputs.service),
  };
  const next = { balancers: [], wasPublished: false, entries: [] };
  const { plan: trial, obstacles } = planSuccessor(splitGenerations(inputs, { old, next }), misfits);
  const problems = [...obstacles, ...trial.problems];
  if (problems.length === 0 && !trial.backendsOnly)
    return continueReplacement(inputs, { old, next: { ...next, balancers: balancersCreatedBy(trial) } });
  return problems.length > 0 ? refusedFor(problems) : { ...keepSettings(inputs), problems: [BEING_REPLACED] };
}

export function continueReplacement(given: Inputs, stored: ReplacementRecord): Plan {
  const { inputs, steps } = narrowBoth(given, stored);
  const published = publishedGeneration(inputs, stored);
  const record = published ? withPublished(stored, published) : stored;
  const replacement = { inputs, record, published, views: splitGenerations(inputs, record) };
  const choice = chooseGeneration(replacement);
  const plan = 'wanted' in choice ? advance(replacement, choice) : hold(replacement, choice.problems);
  return { ...plan, steps: [...steps, ...plan.steps] };
}

/** Both generations may be in one group, so the second is narrowed on the result of the first. */
export function narrowBoth(given: Inputs, record: ReplacementRecord): { inputs: Inputs; steps: Step[] } {
  let inputs = given;
  const steps: Step[] = [];
  for (const which of ['old', 'next'] as const) {
    const narrowing = planNarrowing(contextOf(splitGenerations(inputs, record)[which]));
    inputs = { ...inputs, observed: afterNarrowing(inputs.observed, narrowing) };
    steps.push(...narrowing);
  }
  return { inputs, steps };
}

/** Builds the wanted generation, publishes it, lets the other go on serving, and then removes that. */
function advance(replacement: Replacement, { wanted, plan, needsAnother }: Choice): Plan {
  const { inputs, record, views, published } = replacement;
  const { service } = inputs;
  const other = otherThan(wanted);
  const [from, to] = [contextOf(views[other]), contextOf(views[wanted])];
  const move = { service, from, to, isReverting: wanted === 'old', needsAnother };
  const wasAbandoned = other === 'next' && !record.next.wasPublished;
  const kept = wasAbandoned ? [] : findKept(from);
  const removal = toPlan(planRemoval(from, kept, kept));
  const shown = service.status.loadBalancer.ingress;
  const ingress = plan.backendsOnly ? shown : plan.ingress;

  const whileWaiting = (progress: Progress, stored: ReplacementRecord, address: Plan['ingress']): Plan => {
    // What fails for one generation must not hold up the one that has the traffic.
    const parts = [
      { ...plan, generation: wanted },
      { ...keepSettings(views[other]), generation: other },
    ];
    const { steps, ruleClaims, awaitsHealth } = combine(
      service,
      stored,
      published === wanted ? parts : parts.toReversed(),
    );
    const later = { ...combineWithRemoval(plan, removal), ingress };
    return {
      ...plan,
      steps,
      ruleClaims,
      awaitsHealth,
      ingress: address,
      replacement: { ...progress, later },
    };
  };
  if (record.leaving === undefined && !wasAbandoned && from.serving.length > 0) {
    const proven = withProofs(record, other, from.serving);
    const publishing = published === wanted ? undefined : waitToPublish(move, plan);
    if (publishing) return whileWaiting(publishing, proven, shown);
    // An address is recorded as published before it is, so that a deletion knows what to retain.
    const announced = withPublished(proven, wanted);
    if (published !== wanted && !isStored(service, announced))
      return whileWaiting(aboutToPublish(move), announced, shown);
    const overlap = record[other].wasPublished ? waitToRetire(move, published !== wanted) : undefined;
    if (overlap) return whileWaiting(overlap, announced, ingress);
    if (plan.problems.some(({ severity }) => severity === 'refusal')) return hold(replacement, plan.problems);
  }

  const last = combine(service, { ...record, leaving: other }, [
    { ...plan, generation: wanted },
    { ...removal, generation: other },
  ]);
  return {
    ...plan,
    steps: [...last.steps, ...planEnd(inputs, last.record, wanted, removal, kept)],
    ruleClaims: last.ruleClaims,
    backendsOnly: removal.backendsOnly,
    ingress,
    replacement: { ...removing(move, wasAbandoned, kept.length > 0), retention: removal.notices },
  };
}

/** Nothing advances, and both generations follow the Nodes. */
function hold({ inputs, record, views, published }: Replacement, problems: readonly Diagnostic[]): Plan {
  const order = published === 'next' ? (['next', 'old'] as const) : (['old', 'next'] as const);
  const parts = order
    .filter((each) => each !== record.leaving)
    .map((generation) => ({ ...keepSettings(views[generation]), generation }));
  const { steps, ruleClaims, awaitsHealth } = combine(inputs.service, record, parts);
  const { ingress } = inputs.service.status.loadBalancer;
  return {
    steps,
    ruleClaims,
    awaitsHealth,
    backendsOnly: true,
    ingress,
    problems,
    notices: [],
    replacement: unchanged(inputs, published !== 'next', problems.length > 0),
  };
}

/** Drops the record once nothing is left to delete, and no late write can bring anything back. */
function planEnd(
  { observed }: Inputs,
  record: ReplacementRecord,
  staying: GenerationName,
  removal: Plan,
  kept: readonly AnyBalancer[],
): Step[] {
  const isSure = observed.showsAllWrites && !observed.isIncomplete && observed.failures.length === 0;
  if (!isSure || removal.steps.some(({ action }) => action.kind.startsWith('delete-'))) return [];
  const inherited = ofKind(new Set(record[otherThan(staying)].entries), PREFIX.retained, PREFIX.targetGroup);
  const dependsOn = removal.steps.flatMap(({ action }) => (action.kind === 'store-state' ? [] : action));
  return [
    { ...storeState([...record[staying].entries, ...inherited, ...kept.map(retainedEntry)]), dependsOn },
  ];
}
