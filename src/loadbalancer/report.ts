import { messageOf } from '../base/errors.ts';
import { formatList, without } from '../base/lists.ts';
import { hasCode, POSTPONED } from '../cloud/calls/cloud-error.ts';
import { keyOf } from '../kube/objects.ts';
import type { Outcome } from '../kube/work-queue.ts';
import { readRecord } from './adoption/replacement-record.ts';
import { entriesInStatus, ofKind, PREFIX } from './adoption/state-codec.ts';
import type { Result } from './apply/execute.ts';
import type { Retry } from './gc/pending-deletions.ts';
import { isFirstDenial } from './observe/capabilities.ts';
import { FROM_CACHE } from './observe/observer.ts';
import { nextPollMs } from './observe/provisioning.ts';
import { unsureForMs } from './observe/snapshot.ts';
import { BEING_REPLACED } from './replacement/stages.ts';
import type { Evaluation, ServiceRun } from './service-run.ts';
import { type Diagnostic, notice, PROVISIONING, wait } from './spec/diagnostics.ts';
import { BACKENDS_HEALTHY, conditionOf, isManagedElsewhere, READY, readyConditionOf } from './spec/mode.ts';
import { conditionFor, explain, isWait } from './status/status.ts';
import { addsBackends, isAboutBackends } from './steps/steps.ts';

export const LOOK_AGAIN_MS = 2000;
/** The same for all, so that postponed Services return together and share their reads. */
const POSTPONE_MS = 15_000;
const NO_ADDRESS_YET = wait(PROVISIONING, 'The cloud has not given the balancer its address yet.');
const NOT_ACTIVE_YET = wait(PROVISIONING, 'The cloud is still setting the balancer up, which takes minutes.');

/** Writes the outcome of an apply to the Service, and says when to reconcile it again. */
export async function report(run: ServiceRun, evaluation: Evaluation, result: Result): Promise<Outcome> {
  const { intent, observed } = evaluation.inputs;
  // The next plan does without the capability that has turned out to be off.
  if (result.failures.some((error) => isFirstDenial(error, observed))) return { retryAfterMs: 0 };
  if (observed.isIncomplete && intent !== 'pause') {
    throwUnlessWaits([...result.failures, ...observed.failures]);
    // The status stays as it is until later reads show what is missing, or agree that it is gone.
    return { retryAfterMs: LOOK_AGAIN_MS };
  }
  if (intent === 'delete') return reportDeleted(run, evaluation, result);
  if (intent !== 'pause') return reportEnsured(run, evaluation, result);
  const message = evaluation.plan.notices[0]?.message;
  const health = await run.checkHealth(evaluation.inputs, { done: [] });
  await run.setStatus({ ready: { type: READY, status: 'Unknown', reason: 'Paused', message }, health });
  return undefined;
}

/** Reports what a second evaluation shows, now that the steps are taken. */
async function reportEnsured(run: ServiceRun, before: Evaluation, result: Result): Promise<Outcome> {
  const { pendingDeletions, collector } = run.deps;
  const { steps } = before.plan;
  const { retry, warnings } = await pendingDeletions.handle(run.ctx, result.blocked, run.log);
  if (warnings.length > 0 || steps.some(({ action }) => 'groupIds' in action)) void collector.collect();

  const { plan, inputs } =
    steps.length > 0 ? await run.evaluateHealth(await run.evaluate(FROM_CACHE, 'ensure')) : before;
  const failures = [...result.failures, ...inputs.observed.failures];
  const lacksAddress = plan.ingress === undefined && failures.length === 0;
  // A balancer that cannot carry traffic yet is not announced. One that does stays ready while a call only waits.
  const isPremature = result.isBroken && run.service.status.loadBalancer.ingress.length === 0;
  const isServing =
    Boolean(plan.ingress?.length) && !isPremature && readyConditionOf(run.service)?.status !== 'False';
  const waits = isServing ? failures.filter(isWait) : [];
  const pollMs = nextPollMs(run.service, inputs.observed.owned);
  const problems = [
    ...failures.filter((error) => !isWait(error)).map(explain),
    ...plan.problems,
    ...without(failures.filter(isWait), waits).map(explain),
    ...(lacksAddress ? [NO_ADDRESS_YET] : []),
  ];
  const notices = [...waits.map(explain), ...plan.notices, ...rejections(result), ...warnings];
  // What was read before backends came or went still holds for those that stay.
  const earlierHealth = steps.every(isAboutBackends) ? before.inputs.observed.health : undefined;
  // The building of a successor does not change the health of the published balancer, unless that is failing.
  const isUnaffected =
    plan.replacement?.stage === 'Building' && conditionOf(run.service, BACKENDS_HEALTHY)?.status !== 'False';
  const done = isUnaffected ? result.done.filter(isAboutBackends) : result.done;
  const health = isPremature ? undefined : await run.checkHealth(inputs, { done, health: earlierHealth });
  const { replacement } = plan;
  const pending = replacement
    ? replacement.isPending
      ? [BEING_REPLACED]
      : []
    : pollMs
      ? [NOT_ACTIVE_YET]
      : [];
  const ingress = isPremature ? undefined : plan.ingress;
  await run.report([...problems, ...pending], notices, {
    health,
    replacement: replacement ?? 'none',
    ingress,
  });
  run.deps.reporter.tellReplacement(run.service, before.plan.replacement, replacement);

  if (hasCode(failures[0], POSTPONED)) return { retryAfterMs: POSTPONE_MS };
  throwUnlessWaits(failures);
  const isUnfinished =
    [...problems, ...notices].some((each) => each.isWait) ||
    (steps.length > 0 && !plan.steps.every(addsBackends));
  const healthMs = plan.awaitsHealth ? run.deps.successorWaits.retryAfterMs(keyOf(run.service)) : undefined;
  return (
    retry ?? soonest(isUnfinished ? LOOK_AGAIN_MS : undefined, healthMs, pollMs, replacement?.retryAfterMs)
  );
}

/** Removes the finalizer once nothing is left but what is retained. */
async function reportDeleted(run: ServiceRun, { plan }: Evaluation, result: Result): Promise<Outcome> {
  const { ctx, log } = run;
  const { cloud, status, reporter, pendingDeletions, collector } = run.deps;
  const { retains: isRetaining = false } = plan;
  // A balancer that cannot be deleted still carries traffic.
  if (result.isBroken && !isRetaining)
    await updateBackends(run).catch((error: unknown) => log.debug(messageOf(error)));
  throwUnlessWaits(result.failures);

  const [busy] = result.failures.map((error) => ({ ...explain(error), retryAfterMs: LOOK_AGAIN_MS }));
  const { retry = busy ?? waitForLateWrites(run), warnings } = await pendingDeletions.handle(
    ctx,
    result.blocked,
    log,
  );
  for (const { reason, message } of warnings) reporter.events.warning(run.service, reason, message);
  if (retry) {
    await run.setStatus({ ready: conditionFor([retry], []) });
    return retry;
  }

  await collector.collect();
  const { service } = run;
  const isOurs = !isManagedElsewhere(service, cloud.profile.balancing);
  await status.removeFinalizer(ctx, service, isOurs, isRetaining);
  reporter.tellRetention(service, plan.notices);
  if (isOurs && !isRetaining) reporter.events.normal(service, 'DeletedLoadBalancer', 'Deleted load balancer');
  return undefined;
}

async function updateBackends(run: ServiceRun): Promise<void> {
  const { inputs, plan } = await run.evaluate(FROM_CACHE, 'update-backends');
  if (plan.steps.length > 0) await run.apply(inputs, plan);
}

/** A Service that never got an address may own something that reads do not show yet. Its rules may also be waiting for later reads. */
function waitForLateWrites({ deps: { cloud, shared }, service }: ServiceRun): Retry | undefined {
  const retryAfterMs = unsureForMs(cloud);
  // The API server clears the addresses of a Service that is no longer of type LoadBalancer.
  const hadNoAddress =
    service.status.loadBalancer.ingress.length === 0 && readyConditionOf(service)?.status !== 'True';
  // The garbage collector finds a late target group by its tags. Without them, only the Service's state names it.
  const namesTargetGroups = ofKind(entriesInStatus(service), PREFIX.targetGroup).length > 0;
  if (
    retryAfterMs === 0 ||
    !(hadNoAddress || namesTargetGroups || readRecord(service) || shared.hasPostponedRevocations) ||
    isManagedElsewhere(service, cloud.profile.balancing)
  )
    return undefined;
  return { ...wait('Deleting', 'Waiting a few seconds for the cloud to show any late write.'), retryAfterMs };
}

function throwUnlessWaits(failures: readonly Error[]): void {
  const failure = failures.find((error) => !isWait(error));
  if (failure) throw failure;
}

function rejections({ rejected }: Result): Diagnostic[] {
  const [first] = rejected;
  const ids = formatList(rejected.map(({ item }) => item));
  return first
    ? [notice('NodesLeftOut', `The cloud would not register ${ids}: ${explain(first.error).message}`)]
    : [];
}

export function soonest(...delays: (number | undefined)[]): Outcome {
  const retryAfterMs = Math.min(...delays.map((ms) => ms ?? Infinity));
  return retryAfterMs < Infinity ? { retryAfterMs } : undefined;
}
