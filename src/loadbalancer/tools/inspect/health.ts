// The links that decide which Nodes get traffic: the probe, and who passes it.
import { formatList, sortBy, unique, without } from '../../../base/lists.ts';
import { PROBE_PENDING, whyNoBackends, whyUnhealthy } from '../../health/causes.ts';
import { whyHealthIsUnreadable } from '../../health/verdict.ts';
import type { SettingName } from '../../spec/annotations.ts';
import { addsBackends, changedBy, createdBy, type Plan } from '../../steps/steps.ts';
import { countBehind } from '../backend-count.ts';
import { isUntried } from '../summary.ts';
import { asksPods, instancesWithPods, isLocal } from './endpoints.ts';
import { isAstray } from './front.ts';
import type { NodeReport } from './nodes.ts';
import { type Finding, NO_LISTENER, type Path } from './path.ts';
import { repairOf, repairOfSetting } from './remedies.ts';

const TARGET_SETTINGS: readonly SettingName[] = ['healthProtocol', 'healthPort', 'healthPath'];
/** Reasons of `whyUnhealthy` that hold whether or not health can be read, and whatever the probe asks. */
const OUT_OF_REACH = ['InstancesNotRunning', 'NodesUnreachable'];
const UNTRIED =
  'Other calls were denied, and too many denials may lock the account: outrigger doctor lists the missing rights.';

export function checkProbe(path: Path): Finding {
  const { context, plan, listeners } = path;
  if (listeners.length === 0) return NO_LISTENER;
  const targets = formatList(unique(listeners.map(({ probe }) => probe.target)));
  const healthy = listeners.map((listener) =>
    listener.backendIds.length > 0 ? countBehind(context.observed, listener).healthy : undefined,
  );
  // A probe that Nodes pass is not broken, however odd it looks.
  const state = healthy.every(Boolean) ? 'warning' : 'broken';
  const hopeless = [...plan.problems, ...plan.notices].find(({ reason }) =>
    ['ProbeCannotPass', 'ProbePortClosed'].includes(reason),
  );
  if (hopeless) return { state, summary: `${targets} is not fit to pass.`, remedy: hopeless.message };

  const blind = checkForBlindProbe(path);
  if (blind) return blind;

  const stray = listeners.find(({ probe }) => !isKnownPort(path, probe.port));
  if (stray) {
    const isStale = listeners.some(
      (each) => each.nodePort === stray.probe.port && isAstray(context.service, each),
    );
    const summary = `${stray.probe.target} asks a port that the Service does not have.`;
    return { state, summary, ...(isStale ? { causedBy: 'node-port' } : { remedy: repairOfSetting(path) }) };
  }
  if (changesProbe(plan)) {
    const summary = `${targets} is not what the Service asks for.`;
    return { state: healthy.includes(0) ? 'broken' : 'warning', summary, remedy: repairOfSetting(path) };
  }
  const unanswered = listeners.find(
    (listener, index) =>
      healthy[index] === 0 &&
      listener.probe.port === context.settings.healthPort &&
      !asksPods(path, listener) &&
      whyUnhealthy(context, listener).reason === 'ProbeFailing',
  );
  if (!unanswered) return { state: 'ok', summary: targets };
  const { message } = whyUnhealthy(context, unanswered);
  return { state: 'broken', summary: `No backend answers ${unanswered.probe.target}.`, remedy: message };
}

/** `others` are the links that can make backends fail. */
export function checkBackends(
  path: Path,
  nodes: readonly NodeReport[],
  others: Readonly<Record<'node-rules' | 'probe' | 'node-port' | 'endpoints', Finding>>,
): Finding {
  const { context, plan } = path;
  const counts = path.listeners.map((listener) => ({ listener, ...countBehind(context.observed, listener) }));
  const [worst] = sortBy(counts, ({ registered, healthy }) => [registered === 0, healthy ?? Infinity]);
  if (!worst) return NO_LISTENER;
  const { listener, registered, healthy } = worst;
  const which = context.serving.length > 1 ? ` of ${listener.live.name}` : '';
  const behind = counts.length > 1 ? ` behind port ${listener.port}${which}` : '';
  if (registered === 0) {
    const remedy = plan.steps.some(addsBackends) ? repairOf(path, true, '') : whyEmpty(path);
    return { state: 'broken', summary: `There is no backend${behind}.`, remedy };
  }
  const cause = whyUnhealthy(context, listener);
  if (!healthy && OUT_OF_REACH.includes(cause.reason))
    return {
      state: 'broken',
      summary: `0 of ${registered} can get traffic${behind}.`,
      remedy: cause.message,
    };
  if (healthy === undefined) {
    const remedy = whyHealthIsUnreadable(context);
    const summary = `${registered} registered. Their health ${remedy ? 'cannot' : 'could not'} be read.`;
    return {
      state: 'unknown',
      summary,
      remedy: remedy
        ? `To see it, ${remedy}.`
        : context.observed.failures.some(isUntried)
          ? UNTRIED
          : undefined,
    };
  }

  const summary = `${healthy} of ${registered} healthy${behind}.`;
  if (healthy > 0) {
    const isAmiss = nodes.some(({ state }) => state === 'unhealthy' || state === 'pending');
    const note =
      isLocal(path) && healthy < registered
        ? ' Under the Local policy, Nodes without a ready pod are meant to fail.'
        : '';
    // Without the endpoints, nothing tells which Nodes should pass.
    return { state: isAmiss && !(isLocal(path) && !path.slices) ? 'warning' : 'ok', summary: summary + note };
  }
  const suspects: (keyof typeof others)[] = ['node-port', 'probe', 'node-rules', 'endpoints'];
  const explains = {
    'node-port': others.probe.causedBy === 'node-port',
    probe: true,
    'node-rules': cause.reason === 'ProbeBlocked',
    endpoints: asksPods(path, listener),
  };
  const causedBy = suspects.find((name) => others[name].state === 'broken' && explains[name]);
  if (causedBy) return { state: 'broken', summary, causedBy };
  const isPastPods =
    others.endpoints.state === 'ok' &&
    asksPods(path, listener) &&
    ![PROBE_PENDING, 'ProbeBlocked'].includes(cause.reason);
  const remedy = isPastPods
    ? `The Service has ready pods: check that kube-proxy runs, and that ${listener.probe.target} is answered on the Nodes.`
    : cause.message;
  return { state: 'broken', summary, remedy };
}

/** The probe of a balancer that is yet to be built says nothing of the others'. */
function changesProbe(plan: Plan): boolean {
  const probing = plan.steps.filter(({ settings }) =>
    settings?.some((each) => TARGET_SETTINGS.includes(each)),
  );
  return without(changedBy({ steps: probing }), createdBy(plan)).length > 0;
}

function whyEmpty({ context }: Path): string {
  const { settings, observed } = context;
  const hasPlainCause = settings.nodeLabels ?? observed.nodeSet.members.every(({ excluded }) => excluded);
  return hasPlainCause
    ? whyNoBackends(context).message
    : 'Mend what keeps each Node out, as listed under Nodes.';
}

/** Under the Local policy, a Node that passes the probe without a ready pod drops its share of the traffic. */
function checkForBlindProbe(path: Path): Finding | undefined {
  const { cloud, observed, service, settings } = path.context;
  const withPods = instancesWithPods(path);
  for (const listener of path.listeners.filter((each) => !asksPods(path, each))) {
    const { backendIds, healthKey, probe } = listener;
    // With no pod on any backend, the fault lies with the endpoints.
    if (!withPods || !backendIds.some((id) => withPods.has(id))) continue;
    const isHealthPort = probe.port === service.spec.healthCheckNodePort;
    const asksKubeProxy = isHealthPort || probe.port === cloud.config.sharedProbePort;
    const passes = (id: string): boolean => {
      const health = observed.health?.get(healthKey)?.get(id);
      return health && !health.isAssumed ? health.isHealthy : asksKubeProxy;
    };
    const dropping = backendIds.filter((id) => !withPods.has(id) && passes(id));
    if (dropping.length === 0) continue;
    const setting = isHealthPort ? 'healthProtocol' : 'healthPort';
    const isAsked = isHealthPort ? settings.healthProtocol === 'TCP' : settings.healthPort === probe.port;
    return {
      state: 'broken',
      summary: `${probe.target} passes where no pod is ready, so under the Local policy ${dropping.length} of ${backendIds.length} backends drop their traffic.`,
      remedy: isAsked
        ? `Remove ${settings.keyOf(setting)}, so that the probe asks whether a Node has a pod.`
        : repairOfSetting(path),
    };
  }
  return undefined;
}

function isKnownPort({ context: { cloud, service, settings } }: Path, port: number): boolean {
  const { ports, healthCheckNodePort } = service.spec;
  return [
    ...ports.map(({ nodePort }) => nodePort),
    healthCheckNodePort,
    settings.healthPort,
    cloud.config.sharedProbePort,
  ].includes(port);
}
