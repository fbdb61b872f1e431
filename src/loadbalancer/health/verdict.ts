import { formatList, unique } from '../../base/lists.ts';
import type { Condition } from '../../kube/objects.ts';
import { MISSING_RIGHT, remedyIfOff } from '../observe/capabilities.ts';
import { networkBalancersIn } from '../observe/ownership.ts';
import type { PlanContext } from '../plan/context.ts';
import { BACKENDS_HEALTHY, conditionOf, READY, readyConditionOf } from '../spec/mode.ts';
import { healthBehind, servingListeners, type ListenerOf } from './backends.ts';
import { whyNoBackends, whyUnhealthy, type Cause } from './causes.ts';

export const NO_LISTENERS = 'NoListeners';
const HEALTHY: Condition = {
  type: BACKENDS_HEALTHY,
  status: 'True',
  reason: 'Healthy',
  message: 'Every listener has a healthy backend.',
};

/**
 * The condition `BackendsHealthy`. It is `unread` if it takes a read of health that `observed` lacks, and undefined
 * if there is nothing to judge yet.
 */
export function judgeBackends(context: PlanContext): Condition | 'unread' | undefined {
  const { service, observed, serving } = context;
  const listeners = servingListeners(context);
  const earlier = conditionOf(service, BACKENDS_HEALTHY);
  if (!listeners || observed.isIncomplete) return undefined;
  if (listeners.length === 0) {
    const message = `There is no ${serving.length > 0 ? 'listener' : 'balancer'}: the condition ${READY} says why.`;
    return earlier && unhealthy({ reason: NO_LISTENERS, message });
  }
  const empty = listeners.filter(({ backendIds }) => backendIds.length === 0);
  if (empty.length > 0) {
    const { reason, message } = whyNoBackends(context);
    return unhealthy({ reason, message: `There are 0 backends behind ${portsOf(empty)}. ${message}` });
  }
  const remedy = whyHealthIsUnreadable(context);
  if (remedy) return unknownHealth(MISSING_RIGHT, `The health of the backends cannot be read: ${remedy}.`);
  if (networkBalancersIn(serving).some(({ isProvisioning }) => isProvisioning)) return undefined;
  if (listeners.some((listener) => healthBehind(observed, listener).length === 0)) return 'unread';

  const failing = listeners.filter(
    (listener) => !healthBehind(observed, listener).some(({ isHealthy }) => isHealthy),
  );
  const [first] = failing;
  if (!first) return HEALTHY;
  // Not every cloud tells a backend that is new from one that fails.
  const readySince = Date.parse(readyConditionOf(service)?.lastTransitionTime ?? '');
  const isNew = earlier?.status !== 'True' && observed.now - readySince < first.probe.healthyAfterMs;
  const { reason, message } = whyUnhealthy(context, first, isNew);
  return unhealthy({
    reason,
    message: `0 of ${first.backendIds.length} backends are healthy behind ${portsOf(failing)}. ${message}`,
  });
}

/** The remedy, if the policy denies reading the health of this kind of balancer. */
export function whyHealthIsUnreadable({ kind, observed }: PlanContext): string | undefined {
  return kind.capabilities.health && remedyIfOff(observed, kind.capabilities.health);
}

export function unknownHealth(reason: string, message: string): Condition {
  return { type: BACKENDS_HEALTHY, status: 'Unknown', reason, message };
}

function unhealthy(cause: Cause): Condition {
  return { type: BACKENDS_HEALTHY, status: 'False', ...cause };
}

function portsOf(listeners: readonly ListenerOf[]): string {
  const ports = unique(listeners.map(({ port }) => String(port)));
  return `${ports.length > 1 ? 'ports' : 'port'} ${formatList(ports)}`;
}
