// When a replacement moves from one stage to the next, and what the Service is told meanwhile.

import { formatDuration } from '../../base/duration.ts';
import { formatList, unique } from '../../base/lists.ts';
import type { Service } from '../../kube/objects.ts';
import { healthBehind, servingListeners, type ListenerOf } from '../health/backends.ts';
import { whyNoBackends, whyUnhealthy } from '../health/causes.ts';
import type { Inputs, Observed } from '../observe/inputs.ts';
import type { LiveListener, PlanContext } from '../plan/context.ts';
import { wait } from '../spec/diagnostics.ts';
import { asksToRetain, conditionOf, READY, REPLACING } from '../spec/mode.ts';
import { addsBackends, type Plan, type Progress, type Stage } from '../steps/steps.ts';

const DEFAULT_OVERLAP_MS = 3_600_000;
const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 60_000;
/** The API server cuts a time down to its second. */
const ROUNDING_MS = 1000;

/** What `LoadBalancerReady` says until the address that the Service asks for is published. */
export const BEING_REPLACED = wait(
  'Replacing',
  `The balancer is being replaced: see the condition ${REPLACING}.`,
);

/** The two generations, once it is known which of them the Service asks for. */
export interface Move {
  readonly service: Service;
  readonly from: PlanContext;
  readonly to: PlanContext;
  /** Whether the edit was undone, so that `to` is the old balancer. */
  readonly isReverting: boolean;
  /** Whether `to` does not fit the Service either. */
  readonly needsAnother?: boolean;
}

/** What the new address is still waiting for, or undefined if it can be published. `plan` is for `to`. */
export function waitToPublish(move: Move, plan: Plan): Progress | undefined {
  const { service, from, to } = move;
  const { observed } = to;
  const listeners = servingListeners(to);
  const isBuilt =
    !plan.backendsOnly &&
    plan.problems.length + observed.failures.length === 0 &&
    plan.steps.every(addsBackends);
  const isActive = Boolean(plan.ingress?.length) && !to.serving.some(({ isProvisioning }) => isProvisioning);
  if (!isBuilt || !isActive || !listeners) return pending(move, 'Building', 'is being set up');

  const oldListeners = servingListeners(from)?.filter((listener) => mayServe(from.observed, listener));
  if (oldListeners?.length === 0) return undefined;
  if (!observed.health)
    return { ...pending(move, 'WaitingForBackend', 'has no healthy backend yet'), needsHealth: true };

  // A port that the old balancer does not serve either holds nothing up.
  const shared = listeners.filter(({ port }) => oldListeners?.some((old) => old.port === port) ?? true);
  const passes = (listener: ListenerOf): boolean =>
    healthBehind(observed, listener).some(({ isHealthy }) => isHealthy);
  const failing = (listeners.some(passes) ? shared : listeners).find((listener) => !passes(listener));
  if (failing?.backendIds.length === 0)
    return pending(
      move,
      'Building',
      `has no backend behind port ${failing.port} yet`,
      whyNoBackends(to).message,
    );
  if (failing)
    return pending(
      move,
      'WaitingForBackend',
      `has no healthy backend behind port ${failing.port} yet`,
      whyUnhealthy(to, failing).message,
    );
  if (!listeners.some((listener) => healthBehind(observed, listener).some(({ isAssumed }) => isAssumed)))
    return undefined;
  const waitMs = Math.max(...listeners.map(({ probe }) => probe.healthyAfterMs));
  const leftMs = waitMs - elapsedMs(service, 'WaitingForBackend', observed.now);
  if (leftMs <= 0) return undefined;
  const state = `is published after a wait of ${formatDuration(waitMs)}, as its health cannot be read`;
  return { ...pending(move, 'WaitingForBackend', state), retryAfterMs: leftMs };
}

export function aboutToPublish(move: Move): Progress {
  return { ...pending(move, 'WaitingForBackend', 'is about to be published'), retryAfterMs: 0 };
}

/** How long `from` still serves, or undefined if its time is over. `isNew` says that `to` is published only now. */
export function waitToRetire(move: Move, isNew: boolean): Progress | undefined {
  const { service, from, to } = move;
  const { now } = to.observed;
  const since = isNew ? undefined : sinceOf(service, 'Overlap');
  const endsAt = (since ? Date.parse(since) + ROUNDING_MS : now) + overlapMs(to);
  const leftMs = Math.min(overlapMs(to), endsAt - now);
  if (endsAt <= now && since) return undefined;
  const end = new Date(endsAt).toISOString().replace(/\.\d+/, '');
  const fate = asksToRetain(service, to.cloud.profile.balancing) ? 'retained' : 'deleted';
  const message = `The address of ${namesOf(to)} is published. ${namesOf(from)} serves for another ${formatDuration(leftMs)}, until ${end}, and is then ${fate}.`;
  return {
    ...progress(move, 'Overlap', [message, lostNodePort(move), stillOpen(move)]),
    since,
    retryAfterMs: Math.max(FIRST_RETRY_MS, leftMs),
  };
}

/** `wasAbandoned` is for a successor that was never published. */
export function removing(move: Move, wasAbandoned: boolean, retains: boolean): Progress {
  if (wasAbandoned)
    return progress(move, 'Cancelling', ['The successor is no longer wanted, and is being deleted.']);
  const message = `${namesOf(move.from)} has been replaced, and is being ${retains ? 'retained' : 'deleted'}.`;
  return progress(move, 'Retiring', [message, retains ? undefined : stillOpen(move)]);
}

/** The stage stays as it is while the cloud cannot be read, or the Service has a mistake. */
export function unchanged({ service, observed }: Inputs, isPending: boolean, hasMistake: boolean): Progress {
  const { reason = 'Building', message: earlier = 'The balancer is being replaced.' } =
    conditionOf(service, REPLACING) ?? {};
  const isPublic = observed.owned.balancers.some(({ scheme }) => scheme === 'internet-facing');
  const isMixed = isPublic && observed.owned.balancers.some(({ scheme }) => scheme === 'internal');
  const onHold = `The replacement is on hold, and both balancers stay${isMixed ? ', the public one still open to the internet' : ''}: the condition ${READY} says why.`;
  const message = hasMistake ? onHold : earlier;
  const stage = reason as Stage;
  return {
    stage,
    message,
    since: sinceOf(service, stage),
    isPending,
    retryAfterMs: retryMs(service, stage, observed.now),
  };
}

function pending(move: Move, stage: Stage, state: string, cause?: string): Progress {
  const { from, to, isReverting } = move;
  const subject = isReverting
    ? `The edit was undone, and the old balancer ${namesOf(to)}`
    : `The successor of ${namesOf(from)}`;
  const overlap = `Once it is published, ${namesOf(from)} serves for another ${formatDuration(overlapMs(to))}.`;
  return {
    ...progress(move, stage, [`${subject} ${state}.`, cause, overlap, lostNodePort(move), stillOpen(move)]),
    isPending: true,
  };
}

function progress(
  { service, to, needsAnother = false }: Move,
  stage: Stage,
  sentences: readonly (string | undefined)[],
): Progress {
  const another = needsAnother && 'The latest edit has to wait until this replacement is over.';
  return {
    stage,
    message: [...sentences, another].filter(Boolean).join(' '),
    since: sinceOf(service, stage),
    isPending: needsAnother,
    retryAfterMs: retryMs(service, stage, to.observed.now),
  };
}

/** A backend that a read of health has left out may be healthy. */
function mayServe({ health }: Observed, { healthKey, backendIds }: LiveListener): boolean {
  return backendIds.some((id) => health?.get(healthKey)?.get(id)?.isHealthy !== false);
}

/** Kubernetes closes a node port at once, and `from` keeps its settings. */
function lostNodePort({ service: { spec }, from }: Move): string | undefined {
  const { cloud, settings } = from;
  const open = [
    ...spec.ports.map(({ nodePort }) => nodePort),
    spec.healthCheckNodePort,
    settings.healthPort,
    cloud.config.sharedProbePort,
  ];
  const used = servingListeners(from)?.flatMap(({ nodePort, probe }) => [nodePort, probe.port]) ?? [];
  const lost = unique(used.filter((port) => !open.includes(port))).map(String);
  return lost.length > 0
    ? `${namesOf(from)} uses port ${formatList(lost)} of the Nodes, which the Service no longer has, so traffic through it may fail.`
    : undefined;
}

function stillOpen({ from, to: { settings } }: Move): string | undefined {
  const isOpen =
    from.serving[0]?.scheme === 'internet-facing' && (settings.internal ?? settings.scheme) === 'internal';
  return isOpen ? `The public balancer ${namesOf(from)} is still open to the internet.` : undefined;
}

function overlapMs({ settings }: PlanContext): number {
  return settings.replaceOverlap ?? DEFAULT_OVERLAP_MS;
}

function namesOf({ serving }: PlanContext): string {
  return formatList(serving.map(({ name }) => name)) || 'The balancer';
}

function sinceOf(service: Service, stage: Stage): string | undefined {
  const condition = conditionOf(service, REPLACING);
  return condition?.reason === stage ? condition.lastTransitionTime : undefined;
}

function elapsedMs(service: Service, stage: Stage, now: number): number {
  const since = sinceOf(service, stage);
  return since ? Math.max(0, now - Date.parse(since) - ROUNDING_MS) : 0;
}

/** It grows with the time spent in the stage, so it backs off with nothing to remember. */
function retryMs(service: Service, stage: Stage, now: number): number {
  return Math.min(MAX_RETRY_MS, Math.max(FIRST_RETRY_MS, elapsedMs(service, stage, now) / 4));
}
