import { formatList, unique } from '../../base/lists.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import { desireBackends } from '../plan/backends.ts';
import type { PlanContext } from '../plan/context.ts';
import { collect, quote } from '../spec/diagnostics.ts';
import { READY } from '../spec/mode.ts';
import { admitsBalancer, healthBehind, instancesBehind, type ListenerOf } from './backends.ts';

export const NO_BACKENDS_REASON = 'NoBackends';
export const PROBE_PENDING = 'ProbePending';

export interface Cause {
  readonly reason: string;
  /** Names the cause and the remedy. */
  readonly message: string;
}

export function whyNoBackends(context: PlanContext): Cause {
  const { settings, observed } = context;
  const because = (message: string): Cause => ({ reason: NO_BACKENDS_REASON, message });
  if (collect(desireBackends(context)).value.instances.length > 0)
    return because(`The Nodes are not registered: the condition ${READY} says why.`);
  if (observed.nodeSet.members.every(({ excluded }) => excluded))
    return because('Every Node is leaving or excluded from load balancers, or there is none: add a Node.');
  return because(
    settings.nodeLabels
      ? `No Node is a backend: check that some have the labels in ${settings.keyOf('nodeLabels')}.`
      : 'No Node is a backend: outrigger inspect says why for each.',
  );
}

/** The likeliest reason why none of the listener's backends is healthy. `isNew` says that they have just been registered. */
export function whyUnhealthy(context: PlanContext, listener: ListenerOf, isNew = false): Cause {
  const { cloud, service, settings, observed } = context;
  const { live, probe } = listener;
  const instances = instancesBehind(observed, listener);
  const running = instances.filter(({ state }) => state === 'running');
  const inReach = running.filter(
    ({ zone }) => cloud.profile.balancing.subnetsPerBalancer === 'one' || live.zones.includes(zone),
  );
  const isAdmitted = (instance: Instance): boolean =>
    admitsBalancer(context, live, instance, { protocol: 'tcp', port: probe.port });
  const health = healthBehind(observed, listener);

  if (instances.length > 0 && running.length === 0)
    return {
      reason: 'InstancesNotRunning',
      message: 'None of their instances is running: start them, or add a Node.',
    };
  if (running.length > 0 && inReach.length === 0) {
    const zones = formatList(unique(running.map(({ zone }) => zone)).sort());
    const message = `The balancer has no subnet in ${zones}, where they run: add one to ${settings.keyOf('subnets')}, or tag one for the cluster.`;
    return { reason: 'NodesUnreachable', message };
  }
  if (inReach.length > 0 && !inReach.some(isAdmitted)) {
    const groups = formatList(unique(inReach.flatMap(({ groupIds }) => groupIds)).sort());
    const message = `No rule in ${groups} lets the probe in: admit the balancer on TCP port ${probe.port}.`;
    return { reason: 'ProbeBlocked', message };
  }
  if (isNew || health.some(({ isPending }) => isPending))
    return { reason: PROBE_PENDING, message: `The probe ${probe.target} has not passed often enough yet.` };

  const said = health.find(({ reason }) => reason)?.reason;
  const failing = `They fail the probe ${probe.target}${said ? `, and the cloud says ${quote(said)}` : ''}.`;
  if (service.spec.externalTrafficPolicy === 'Local' && probe.port === service.spec.healthCheckNodePort) {
    const message = `${failing} Under the Local policy only a Node with a ready pod passes: check that a backend Node has one.`;
    return { reason: 'NoLocalEndpoints', message };
  }
  const isNodePort = service.spec.ports.some(({ nodePort }) => nodePort === probe.port);
  const remedy = isNodePort
    ? 'Check that the Service has a ready pod, and that kube-proxy runs.'
    : `Check that something on the Nodes answers it, or change ${settings.keyOf('healthPort')}.`;
  return { reason: 'ProbeFailing', message: `${failing} ${remedy}` };
}
