// Drains a deleted Machine's Node, terminates its instance, and then lets go of the Node and the Machine.
import { formatList } from '../../base/lists.ts';
import { EXCLUDE_LABEL, isReady, keyOf, nodeCondition, type Node } from '../../kube/objects.ts';
import type { Pod } from '../../kube/pods.ts';
import { phaseOf } from '../api/machines.ts';
import { drainTimeoutMs, joinTimeoutMs } from '../api/template.ts';
import { MACHINE_FINALIZER } from '../api/types.ts';
import { isInstanceOf } from '../api/ownership.ts';
import {
  isoTime,
  troubled,
  waiting,
  withStatus,
  type AfterLaunch,
  type DrainState,
  type MachinePlan,
  type MachineStep,
} from './machine-inputs.ts';

const MAX_BALANCER_WAIT_MS = 10 * 60_000;
const MAX_VOLUME_WAIT_MS = 2 * 60_000;
/** A Node that is unready for this long will not let its pods go. */
const DEAD_NODE_MS = 10 * 60_000;

/** A bootstrap token that cannot be deleted holds up nothing but the finalizer, and that only until it expires. */
export function planRemoval(inputs: AfterLaunch): MachinePlan {
  const { machine, pool, now } = inputs;
  const plan = planInstanceRemoval(inputs);
  const { bootstrap, launch } = machine.status ?? {};
  if (!bootstrap?.hasToken || now > Date.parse(launch?.at ?? '') + joinTimeoutMs(pool)) return plan;
  const steps = plan.steps.filter(({ kind }) => kind !== 'remove-finalizer');
  return { ...plan, steps: [...steps, { kind: 'delete-bootstrap-token' }] };
}

function planInstanceRemoval(inputs: AfterLaunch): MachinePlan {
  const { cluster, machine, instance, instanceId, node } = inputs;
  const phase = phaseOf(machine) === 'Terminating' || !node ? 'Terminating' : 'Draining';
  if (instance && !isInstanceOf(cluster, machine, instance)) {
    const message = `${instanceId} is not this Machine's, and is left as it is.`;
    return {
      ...troubled('Terminating', { reason: 'ForeignInstance', message }),
      steps: [{ kind: 'remove-finalizer' }],
    };
  }
  if (instance?.state === 'terminated' || inputs.isConfirmedAbsent) {
    const step: MachineStep = node ? { kind: 'delete-node', node } : { kind: 'remove-finalizer' };
    return waiting('Terminating', 'Terminated', `${instanceId} is gone.`, [step]);
  }
  if (!instance) {
    const message =
      `The cloud does not list ${instanceId}. It counts as gone once it is 5 minutes old, has no Ready Node, and is ` +
      `missing from reads a minute apart that show other instances. If you know that it is gone, remove the finalizer ${MACHINE_FINALIZER}.`;
    return waiting(phase, 'InstanceUnlisted', message);
  }

  const isDown =
    ['stopped', 'shutting-down'].includes(instance.state) ||
    (node && !isReady(node) && (inputs.unreadyForMs ?? 0) >= DEAD_NODE_MS);
  const drain = node && inputs.drain && !isDown ? planDrain(inputs, node, inputs.drain) : { skipped: [] };
  if (!('skipped' in drain)) return drain;
  const isSent = instance.state === 'shutting-down' || inputs.wasJustTerminated;
  const steps: MachineStep[] = isSent ? [] : [{ kind: 'terminate-instance', instanceId }];
  if (drain.skipped.length === 0)
    return waiting('Terminating', 'Terminating', `${instanceId} is being terminated.`, steps);
  const message = `${instanceId} is terminated without waiting any longer for ${drain.skipped.join(', or for ')}.`;
  return { ...troubled('Terminating', { reason: 'DrainTimeout', message }), steps };
}

/** What the drain does or waits for next. Once it is over, what it has given up waiting for. */
function planDrain(inputs: AfterLaunch, node: Node, drain: DrainState): MachinePlan | { skipped: string[] } {
  const { machine, pool, now } = inputs;
  const { name, labels } = node.metadata;
  if (!drain.isUnschedulable || labels[EXCLUDE_LABEL] !== 'true') {
    const cordoning = waiting('Draining', 'Cordoning', `The Node ${name} is being cordoned.`, [
      { kind: 'cordon-node', node },
    ]);
    return withStatus(cordoning, { cordonedAt: undefined, evictingSince: undefined });
  }
  const { cordonedAt = isoTime(now), evictingSince = isoTime(now) } = machine.status ?? {};
  const elapsedMs = now - Date.parse(cordonedAt);
  const draining = (reason: string, message: string, steps?: MachineStep[]): MachinePlan =>
    withStatus(waiting('Draining', reason, message, steps), { cordonedAt });

  const balancers = nodeCondition(node, 'LoadBalancersDrained');
  const isInBalancers = drain.hasBalancers && balancers?.status !== 'True';
  const waitsForBalancers = isInBalancers && elapsedMs < MAX_BALANCER_WAIT_MS;
  const forBalancers = draining(
    'WaitingForBalancers',
    balancers?.message ?? `The load balancers are yet to drop the Node ${name}.`,
  );
  // Until then, new connections would still come to pods that are leaving.
  if (waitsForBalancers && balancers?.reason !== 'Draining') return forBalancers;

  const pods = podsToEvict(drain.pods, cordonedAt);
  const podNames = `the pods ${formatList(pods.map(keyOf))}`;
  if (pods.length > 0 && now - Date.parse(evictingSince) < drainTimeoutMs(pool)) {
    const evictions = pods.flatMap((pod): MachineStep[] =>
      pod.metadata.deletionTimestamp ? [] : [{ kind: 'evict-pod', pod }],
    );
    return withStatus(draining('WaitingForPods', `Waiting for ${podNames} to go.`, evictions), {
      evictingSince,
    });
  }
  if (waitsForBalancers) return forBalancers;
  if (pods.length === 0 && drain.attachedVolumes > 0 && drain.podsGoneForMs < MAX_VOLUME_WAIT_MS)
    return draining(
      'WaitingForVolumes',
      `Waiting up to 2 minutes for the volumes of the Node ${name} to be detached.`,
    );
  return {
    skipped: [...(isInBalancers ? ['the load balancers'] : []), ...(pods.length > 0 ? [podNames] : [])],
  };
}

/** A pod that was created since the cordon tolerates it, and would only come back. */
export function podsToEvict(pods: readonly Pod[], cordonedAt: string): Pod[] {
  return pods.filter(
    ({ isEvictable, metadata }) =>
      isEvictable && Date.parse(metadata.creationTimestamp) <= Date.parse(cordonedAt),
  );
}
