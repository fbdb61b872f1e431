import { UserError } from '../../base/errors.ts';
import { formatList, without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import { stateOf } from '../capabilities.ts';
import { type Backends, desireBackends } from '../desired/backends.ts';
import { createPlanContext, type PlanContext } from '../desired/context.ts';
import { desire } from '../desired/desired.ts';
import { ingressOf } from '../desired/ingress.ts';
import type { Inputs } from '../inputs.ts';
import { isRetained } from '../ownership/group-proof.ts';
import { isPublished } from '../ownership/ownership.ts';
import { StoredState } from '../ownership/stored-state.ts';
import type { RawAnnotation } from '../settings/spelling.ts';
import { planBackendsOnly } from './backends-only.ts';
import { planClassic } from './classic.ts';
import { planGroups } from './groups.ts';
import { withoutDeniedSteps } from './missing-rights.ts';
import { planNetwork } from './network.ts';
import { deleteBalancer } from './removal.ts';
import { registeringLast } from './reuse-retained.ts';
import type { Changes, Plan, Step } from './steps.ts';
import { planStoredState } from './stored-state.ts';
import { chooseSuppressed, reportSuppressed } from './suppressed-annotations.ts';

/** The steps from what the cloud shows to what the Service asks for. Pure: planning reads and writes nothing. */
export function planService(inputs: Inputs, backendsOnly = false): Plan {
  const suppressed = chooseSuppressed(inputs, (trial) => planSuppressing(inputs, trial));
  return reportSuppressed(planSuppressing(inputs, suppressed, backendsOnly), suppressed);
}

function planSuppressing(inputs: Inputs, suppressed: readonly RawAnnotation[], backendsOnly = false): Plan {
  const context = createPlanContext(inputs, suppressed);
  const { observed, stored, diagnostics } = context;
  const backends = desireBackends(context);
  const hasFailedReads = observed.failures.length > 0;
  if (hasFailedReads) stored.keepAll();

  // Adoption fixes for good what counts as the predecessor's way, so it needs the whole picture.
  const seesEnough = seesPaths(context) && !(hasFailedReads && stored.adopting);

  let changes: Changes | undefined;
  try {
    if (!backendsOnly && diagnostics.refusals.length === 0 && seesEnough)
      changes = converge(context, backends);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    diagnostics.refuse(error.reason, error.message);
  }
  return {
    ...(changes ?? planBackendsOnly(context, backends)),
    backendsOnly: !changes,
    problems: [...diagnostics.refusals, ...diagnostics.problems],
    notices: diagnostics.notices,
    ingress: ingressOf(context, !changes),
  };
}

/** Without these, a plan would miss steps that a new path needs, and still take the old path away. */
function seesPaths({ serving, observed }: PlanContext): boolean {
  const { owned, listeners, targets, networkAttributes } = observed;
  const needsAttributes = stateOf(observed, 'target-group-attributes') !== 'off';
  return (
    serving.every((live) => live.kind === 'classic' || listeners.has(live.arn)) &&
    owned.targetGroups.every(
      ({ arn }) => targets.has(arn) && (networkAttributes.has(arn) || !needsAttributes),
    )
  );
}

function seesAttributes({
  serving,
  observed: { owned, attributes, networkAttributes },
}: PlanContext): boolean {
  return (
    serving.every((live) => live.kind === 'network' || attributes.has(live.dnsName)) &&
    owned.targetGroups.every(({ arn }) => networkAttributes.has(arn))
  );
}

function converge(context: PlanContext, backends: Backends): Changes {
  if (!seesAttributes(context)) context.stored.noteUnreadAttributes();
  const desired = desire(context, backends);
  const { kindSpec } = desired;
  const groups = planGroups(context, desired);
  const balancers = desired.balancers.flatMap((balancer) =>
    kindSpec.kind === 'classic'
      ? planClassic(context, desired, kindSpec, balancer)
      : planNetwork(context, desired, kindSpec, balancer),
  );
  const state = planStoredState(context, desired, balancers);
  return {
    steps: registeringLast(context, [
      ...state.first,
      ...groups.before,
      ...balancers.filter(({ bookkeeping }) => bookkeeping),
      ...state.tags,
      ...withoutDeniedSteps(
        context,
        balancers.filter(({ bookkeeping }) => !bookkeeping),
      ),
      ...state.last,
      ...planSurplus(context),
      ...groups.after,
    ]),
    ruleClaims: {
      needs: desired.needs,
      groupIds: desired.groups.attachedIds,
      balancerNames: desired.balancers.map(({ name }) => name),
    },
  };
}

/** A second balancer of our own making comes from a crash and was never announced. Any other is not ours to judge. */
function planSurplus({ service, observed, serving, stored, diagnostics }: PlanContext): Step[] {
  const surplus = without(observed.owned.balancers, serving);
  const isAccident = (balancer: AnyBalancer): boolean => {
    const { adopted } = balancer.tagsUnknown ? stored : new StoredState([balancer]);
    return (
      !adopted &&
      !isRetained(balancer, observed.groups) &&
      !isPublished(service, balancer, observed) &&
      serving.some((live) => isPublished(service, live, observed))
    );
  };
  const kept = surplus.filter((balancer) => !isAccident(balancer));
  if (kept.length > 0) {
    diagnostics.notice(
      'SurplusLoadBalancer',
      `${formatList(kept.map(({ name }) => name))} is tagged for this Service too, but does not serve it: delete it ` +
        'if it is unused, or it goes when the Service does.',
    );
  }
  return without(surplus, kept).map(deleteBalancer);
}
