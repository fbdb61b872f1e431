// Decides which generation a Service asks for while it has two.

import { unique } from '../base/lists.ts';
import {
  isIn,
  otherThan,
  type GenerationName,
  type ReplacementRecord,
  type StoredGeneration,
} from './adoption/replacement-record.ts';
import { contextOf, planInPlace, suppressedFor } from './in-place.ts';
import { createPlanContext } from './kinds.ts';
import type { Inputs } from './observe/inputs.ts';
import { showsOnlyIps } from './observe/ownership.ts';
import { AWAITING_SUCCESSOR } from './plan/backends.ts';
import type { Generations } from './replacement/generations.ts';
import { findDoubts, findReplacementObstacles } from './replacement/obstacles.ts';
import { collect, type Diagnostic } from './spec/diagnostics.ts';
import { balancersCreatedBy, type Plan } from './steps/steps.ts';

/** A replacement that is under way. */
export interface Replacement {
  readonly inputs: Inputs;
  readonly record: ReplacementRecord;
  readonly views: Generations;
  /** The generation that the Service's address leads to. */
  readonly published?: GenerationName;
}

export interface Choice {
  readonly wanted: GenerationName;
  readonly plan: Plan;
  /** Whether it does not fit the Service either, so that another replacement follows. */
  readonly needsAnother?: boolean;
}

/** The old one if it fits, else the successor, else whichever has the traffic. While that cannot be told, there is no choice. */
export function chooseGeneration(
  replacement: Replacement,
): Choice | { readonly problems: readonly Diagnostic[] } {
  const { inputs, record, views, published } = replacement;
  if (inputs.intent !== 'ensure' || inputs.observed.isIncomplete || (!published && lacksAddresses(inputs)))
    return { problems: [] };
  if (record.leaving) return choose(replacement, otherThan(record.leaving));
  const doubts = doubtsAbout(views.old);
  if (doubts.length > 0) return { problems: doubts };
  if (views.old.observed.owned.balancers.length === 0) return choose(replacement, 'next');

  const oldPlan = planInPlace(views.old);
  const misfits = misfitsIn(oldPlan);
  if (misfits.length === 0)
    return oldPlan.backendsOnly ? { problems: oldPlan.problems } : { wanted: 'old', plan: oldPlan };
  const { plan, obstacles } = planSuccessor(views, misfits);
  const isAllowed = contextOf(views.old).settings.replace === true || published === 'next';
  if (isAllowed && obstacles.length === 0 && fits(plan, record.next)) return { wanted: 'next', plan };
  const wanted = published ?? 'old';
  return obstacles.length > 0
    ? { wanted, plan: { ...keepSettings(views[wanted]), problems: obstacles } }
    : choose(replacement, wanted);
}

/** A status that shows only IPs cannot be matched to a balancer while a read of addresses has gone wrong. */
function lacksAddresses({ service, observed: { owned, addresses, failures } }: Inputs): boolean {
  return (
    showsOnlyIps(service) &&
    (failures.length > 0 || (addresses !== undefined && owned.balancers.length > 0 && addresses.size === 0))
  );
}

function choose({ record, views }: Replacement, wanted: GenerationName): Choice {
  const plan = wanted === 'old' ? planInPlace(views.old) : planSuccessor(views, []).plan;
  if (fits(plan, record[wanted])) return { wanted, plan };
  const needsAnother = contextOf(views[wanted]).settings.replace === true;
  return {
    wanted,
    plan: { ...keepSettings(views[wanted]), problems: needsAnother ? [] : plan.problems },
    needsAnother,
  };
}

function fits(plan: Plan, generation: StoredGeneration): boolean {
  return (
    misfitsIn(plan).length === 0 && balancersCreatedBy(plan).every((balancer) => isIn(generation, balancer))
  );
}

export function misfitsIn({ problems }: Plan): Diagnostic[] {
  return problems.filter(({ needsReplacement }) => needsReplacement);
}

/** What a predecessor ignored stays without effect on the successor too. */
export function planSuccessor(
  { old, next }: Generations,
  misfits: readonly Diagnostic[],
): { plan: Plan; obstacles: Diagnostic[] } {
  const suppressed = unique([...suppressedFor(old), ...suppressedFor(next)], ({ key }) => key);
  const plan = planInPlace(next, suppressed);
  const found = findReplacementObstacles(contextOf(old), contextOf(next, suppressed), misfits, plan);
  return { plan, obstacles: collect(found).diagnostics };
}

export function doubtsAbout(inputs: Inputs): Diagnostic[] {
  const { value: context, diagnostics } = collect(createPlanContext(inputs, suppressedFor(inputs)));
  return findDoubts(context, diagnostics);
}

/** The plan of balancers that follow the Nodes and narrower source ranges, and nothing else. */
export function keepSettings(inputs: Inputs): Plan {
  const plan = planInPlace({ ...inputs, intent: 'update-backends' });
  return {
    ...plan,
    problems: [],
    notices: plan.notices.filter(({ reason }) => reason === AWAITING_SUCCESSOR),
  };
}
