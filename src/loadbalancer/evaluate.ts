import { isDeepStrictEqual } from 'node:util';
import type { Service } from '../kube/objects.ts';
import { ADOPTED, suppressedEntry } from './adoption/state-codec.ts';
import {
  type Effects,
  findIgnored,
  mayHaveBeenIgnored,
  reportSuppressed,
} from './adoption/suppressed-annotations.ts';
import { desire, validate } from './desired.ts';
import { createPlanContext } from './kinds.ts';
import type { Inputs } from './observe/inputs.ts';
import { AWAITING_SUCCESSOR, desireBackends } from './plan/backends.ts';
import type { Backends, Desired, PlanContext } from './plan/context.ts';
import { desireIngress, isAnnounced } from './plan/ingress.ts';
import { withoutDeniedSteps } from './plan/missing-rights.ts';
import { planStoredState } from './plan/stored-state.ts';
import { planRemoval, planSurplus } from './removal.ts';
import { groupsAsAttached } from './security-groups/attached-groups.ts';
import { withoutGuardedPorts } from './security-groups/guarded-ports.ts';
import { afterNarrowing, planNarrowing } from './security-groups/narrowing.ts';
import { planOpening } from './security-groups/opening.ts';
import { planGroups } from './security-groups/own-group.ts';
import type { SettingName } from './spec/annotations.ts';
import { attempt, collect, type Diagnostic, notice, type Planning } from './spec/diagnostics.ts';
import { type RawAnnotation, spellingsOf } from './spec/spelling.ts';
import { deleteGroup } from './steps/builders.ts';
import { balancerKey, type Changes, type Needs, NO_CHANGES, type Plan, type Step } from './steps/steps.ts';

/**
 * The steps from what the cloud shows to what the Service asks for, with the diagnostics and the addresses for
 * its status. The controller, `plan` and `doctor` all go by this. It is pure: it reads and writes nothing.
 */
export function evaluate(inputs: Inputs): Plan {
  const { value: context } = collect(createPlanContext(inputs));
  switch (inputs.intent) {
    case 'pause':
      return toPlan(pause(context));
    case 'delete': {
      // No annotation counts but the deletion policy.
      const { written } = spellingsOf(inputs.service, inputs.cloud.profile.balancing);
      return toPlan(planRemoval(collect(createPlanContext(inputs, written)).value));
    }
    case 'narrow-ranges': {
      const { value } = collect(createPlanContext(inputs, chooseSuppressed(context)));
      return { ...NO_CHANGES, steps: planNarrowing(value), problems: [], notices: [], awaitsHealth: false };
    }

    case 'ensure':
    case 'update-backends': {
      const suppressed = chooseSuppressed(context);
      return toPlan(ensure(inputs, suppressed), reportSuppressed(suppressed));
    }
  }
}

/** The part of `evaluate` that needs nothing from the cloud, for `doctor --offline`. */
export function checkSpec(inputs: Inputs): Pick<Plan, 'problems' | 'notices'> {
  const { value: context, diagnostics } = collect(createPlanContext(inputs));
  return bySeverity([...diagnostics, ...collect(validate(context)).diagnostics]);
}

/** A narrower source range lands whatever else is wrong, so it comes first. The rest is planned on its result. */
function* ensure(inputs: Inputs, suppressed: readonly RawAnnotation[]): Planning<Changes> {
  const narrowing = planNarrowing(collect(createPlanContext(inputs, suppressed)).value);
  const changes = yield* ensureSettings(
    { ...inputs, observed: afterNarrowing(inputs.observed, narrowing) },
    suppressed,
  );
  return { ...changes, steps: [...narrowing, ...changes.steps] };
}

function* ensureSettings(inputs: Inputs, suppressed: readonly RawAnnotation[]): Planning<Changes> {
  const { value: context, diagnostics } = collect(createPlanContext(inputs, suppressed));
  const { kind, observed, serving, stored } = context;
  yield* diagnostics;
  const isRefused = diagnostics.some(({ severity }) => severity === 'refusal');
  const backends = yield* desireBackends(context, isRefused);
  // Adoption fixes for good what counts as the predecessor's way, so it needs every read.
  const hasFailedReads = observed.failures.length > 0;
  const seesEnough =
    !observed.isIncomplete && kind.isFullyRead(observed, serving[0]) && !(hasFailedReads && stored.adopting);
  if (inputs.intent !== 'ensure' || isRefused || !seesEnough) return yield* updateBackends(context, backends);

  const desired = collect(attempt(desire(context, backends)));
  yield* desired.diagnostics;
  if (!desired.value) return yield* updateBackends(context, backends);
  // A plan that could not read everything cannot tell which entries are no longer needed.
  const kept = [...(stored.adopted ? [ADOPTED] : []), ...(hasFailedReads ? stored.entries : [])];
  return yield* converge(context, desired.value, [
    ...kept,
    ...suppressed.map(suppressedEntry),
    ...desired.entries,
  ]);
}

function* converge(context: PlanContext, desired: Desired, entries: readonly string[]): Planning<Changes> {
  const groups = planGroups(context, desired);
  const balancers: { steps: Step[]; last: Step[] }[] = [];
  for (const balancer of desired.balancers)
    balancers.push(yield* context.kind.plan(context, desired, balancer, entries));
  const changes = yield* withoutDeniedSteps(
    context,
    balancers.flatMap(({ steps }) => steps),
  );
  const steps = [
    ...(yield* planStoredState(context, desired, entries, changes)),
    ...groups.before,
    ...changes,
    ...(yield* planSurplus(context)),
    ...groups.after,
    ...balancers.flatMap(({ last }) => last),
    ...desired.unwantedGroups.map(deleteGroup),
  ];
  const balancerKeys = desired.balancers.map(({ name }) => balancerKey({ kind: context.kind.name, name }));
  const ruleClaims = { needs: desired.needs, groupIds: desired.groups.attachedIds, balancerKeys };
  return { steps, ruleClaims, backendsOnly: false, ingress: yield* desireIngress(context) };
}

/** The balancers stay as they are, while their backends still follow the Nodes. */
function* updateBackends(context: PlanContext, backends: Backends): Planning<Changes> {
  const { kind, service, observed } = context;
  // One that was never announced may be an earlier Service's, and more exposed than this one wants.
  const isKept = isAnnounced(context) || observed.failures.length > 0 || observed.isIncomplete;
  const serving = isKept ? context.serving : [];
  const groups = groupsAsAttached(context);
  const needs: Needs = serving[0]
    ? yield* withoutGuardedPorts(context, yield* kind.nodeRulesAsIs(context, serving[0], groups, backends))
    : new Map();
  const steps = planOpening(context, needs);
  for (const live of serving) steps.push(...(yield* kind.planBackends(context, live, backends)));
  const ruleClaims = { needs, groupIds: groups.attachedIds, balancerKeys: [] };
  return {
    steps,
    ruleClaims,
    backendsOnly: true,
    ingress: isKept ? service.status.loadBalancer.ingress : [],
  };
}

/** It claims nothing and commits to nothing, so its rules in shared groups stay, whatever is repaired by hand. */
function* pause({ options }: PlanContext): Planning<Changes> {
  const cause = options.paused
    ? 'the controller runs with --pause-load-balancers'
    : 'outrigger.ccm/paused is set';
  yield notice('Paused', `Nothing is changed or deleted in the cloud for this Service while ${cause}.`);
  return NO_CHANGES;
}

function chooseSuppressed(context: PlanContext): RawAnnotation[] {
  const {
    cloud,
    service,
    serving: [live],
    stored,
  } = context;
  if (!live || !stored.adopting || context.intent === 'narrow-ranges') {
    const { written } = spellingsOf(service, cloud.profile.balancing);
    return written.filter((annotation) => stored.entries.has(suppressedEntry(annotation)));
  }
  const candidates = mayHaveBeenIgnored(context, live);
  const effectsWithout = (absent: readonly RawAnnotation[]): Effects =>
    effectsOf(service, toPlan(ensure({ ...context, intent: 'ensure' }, absent)));
  return candidates.length > 0 ? findIgnored(candidates, effectsWithout) : [];
}

function effectsOf({ status }: Service, { steps, problems, notices, backendsOnly, ingress }: Plan): Effects {
  const settingsOf = (items: readonly (Step | Diagnostic)[]): SettingName[] =>
    items.flatMap(({ settings = [] }) => settings);
  const published = status.loadBalancer.ingress;
  const movesAddress = published.length > 0 && !isDeepStrictEqual(ingress, published);
  const differing = settingsOf([...steps.filter(({ bookkeeping }) => !bookkeeping), ...problems, ...notices]);
  return {
    refused: backendsOnly ? settingsOf(problems.filter(({ severity }) => severity === 'refusal')) : undefined,
    differing: [...differing, ...(movesAddress ? (['ingressAddress', 'ingressIpMode'] as const) : [])],
  };
}

function toPlan(planning: Planning<Changes>, more?: Planning): Plan {
  const { value, diagnostics } = collect(planning);
  const awaitsHealth = diagnostics.some(({ reason }) => reason === AWAITING_SUCCESSOR);
  return {
    ...value,
    awaitsHealth,
    ...bySeverity([...diagnostics, ...(more ? collect(more).diagnostics : [])]),
  };
}

function bySeverity(diagnostics: readonly Diagnostic[]): Pick<Plan, 'problems' | 'notices'> {
  const of = (wanted: Diagnostic['severity']): Diagnostic[] =>
    diagnostics.filter(({ severity }) => severity === wanted);
  return { problems: [...of('refusal'), ...of('problem')], notices: of('notice') };
}

/** The context of the balancers that the Service's address leads to, for questions about them. */
export function servingContext(inputs: Inputs): PlanContext {
  const { value } = collect(createPlanContext(inputs));
  return collect(createPlanContext(inputs, chooseSuppressed(value))).value;
}
