import { isDeepStrictEqual } from 'node:util';
import type { Service } from '../kube/objects.ts';
import { ADOPTED, suppressedEntry } from './adoption/state-codec.ts';
import {
  findIgnored,
  mayHaveBeenIgnored,
  reportSuppressed,
  type Effects,
} from './adoption/suppressed-annotations.ts';
import { desire } from './desired.ts';
import { createPlanContext } from './kinds.ts';
import type { Inputs } from './observe/inputs.ts';
import { AWAITING_SUCCESSOR, desireBackends } from './plan/backends.ts';
import type { Backends, Desired, PlanContext } from './plan/context.ts';
import { desireIngress, isAnnounced } from './plan/ingress.ts';
import { withoutDeniedSteps } from './plan/missing-rights.ts';
import { wasRetainedEarlier } from './plan/retention.ts';
import { planStoredState } from './plan/stored-state.ts';
import { planSurplus } from './removal.ts';
import { groupsAsAttached } from './security-groups/attached-groups.ts';
import { withoutGuardedPorts } from './security-groups/guarded-ports.ts';
import { afterNarrowing, planNarrowing } from './security-groups/narrowing.ts';
import { planOpening } from './security-groups/opening.ts';
import { planGroups } from './security-groups/own-group.ts';
import type { SettingName } from './spec/annotations.ts';
import { attempt, collect, type Diagnostic, type Planning } from './spec/diagnostics.ts';
import { spellingsOf, type RawAnnotation } from './spec/spelling.ts';
import { deleteGroup } from './steps/builders.ts';
import { balancerKey, type Changes, type Needs, type Plan, type Step } from './steps/steps.ts';

// Plans a Service's balancers as far as they can be changed in place.

/** `suppressed` are the annotations to treat as absent. */
export function planInPlace(inputs: Inputs, suppressed = suppressedFor(inputs)): Plan {
  return toPlan(ensure(inputs, suppressed), reportSuppressed(suppressed));
}

/** The context in which the Service's annotations count as they do for its balancers. */
export function contextOf(inputs: Inputs, suppressed = suppressedFor(inputs)): PlanContext {
  return collect(createPlanContext(inputs, suppressed)).value;
}

/** The annotations that are not applied, because a predecessor ignored them. */
export function suppressedFor(inputs: Inputs): readonly RawAnnotation[] {
  return chooseSuppressed(contextOf(inputs, []));
}

/** A narrower source range lands whatever else is wrong, so it comes first. The rest is planned on its result. */
function* ensure(inputs: Inputs, suppressed: readonly RawAnnotation[]): Planning<Changes> {
  const narrowing = planNarrowing(contextOf(inputs, suppressed));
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
  const replacedKeys = (context.observed.owned.replaced ?? []).map(balancerKey);
  const ruleClaims = {
    needs: desired.needs,
    groupIds: desired.groups.attachedIds,
    balancerKeys: [...balancerKeys, ...replacedKeys],
  };
  return { steps, ruleClaims, backendsOnly: false, ingress: yield* desireIngress(context) };
}

/** The balancers stay as they are, while their backends still follow the Nodes. */
function* updateBackends(context: PlanContext, backends: Backends): Planning<Changes> {
  const { kind, service, observed } = context;
  // One that was never announced may be an earlier Service's, and more exposed than this one wants.
  const isKept = isAnnounced(context) || observed.failures.length > 0 || observed.isIncomplete;
  const serving = context.serving.filter(
    (live) => isAnnounced(context) || (isKept && !wasRetainedEarlier(context, live)),
  );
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

export function toPlan(planning: Planning<Changes>, more?: Planning): Plan {
  const { value, diagnostics } = collect(planning);
  const awaitsHealth = diagnostics.some(({ reason }) => reason === AWAITING_SUCCESSOR);
  return {
    ...value,
    awaitsHealth,
    ...bySeverity([...diagnostics, ...(more ? collect(more).diagnostics : [])]),
  };
}

export function bySeverity(diagnostics: readonly Diagnostic[]): Pick<Plan, 'problems' | 'notices'> {
  const of = (wanted: Diagnostic['severity']): Diagnostic[] =>
    diagnostics.filter(({ severity }) => severity === wanted);
  return { problems: [...of('refusal'), ...of('problem')], notices: of('notice') };
}
