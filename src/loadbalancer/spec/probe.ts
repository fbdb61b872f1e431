import type { TargetHealthCheck } from '../../cloud/model/network-balancers.ts';
import type { HealthCheck } from '../../cloud/model/resources.ts';
import type { SettingName } from './annotations.ts';
import { type Diagnostic, notice, type Planning, refuse } from './diagnostics.ts';
import type { SpecContext } from './settings.ts';

const KUBE_PROXY_PORT = 10256;
const KUBE_PROXY_PATH = '/healthz';

export interface Probe {
  readonly protocol: string;
  readonly port: number | 'traffic-port';
  /** For HTTP and HTTPS only. */
  readonly path?: string;
}

/** What the health check asks the Nodes. `spoken` is what the traffic port speaks. */
export function* desireProbe(
  context: SpecContext,
  spoken: 'TCP' | 'SSL' | 'UDP',
  isProxied = false,
): Planning<Probe> {
  const { cloud, service, settings, balancerType } = context;
  const { healthProtocol, healthPort, healthPath, healthInterval = 0 } = settings;
  const most = cloud.profile.balancing.maxHealthIntervalSeconds;
  if (healthInterval > most)
    refuse(
      'InvalidAnnotation',
      `${settings.keyOf('healthInterval')} is ${healthInterval}: write at most ${most}.`,
      'healthInterval',
    );

  const base = kubeProxyProbe(context, spoken);
  const isTrafficPort = healthPort === undefined || healthPort === 'traffic-port';
  const usesTls = isTrafficPort && spoken === 'SSL';
  const [plain, withPath] = [usesTls && balancerType !== 'NLB' ? 'SSL' : 'TCP', usesTls ? 'HTTPS' : 'HTTP'];
  // kube-proxy's plain HTTP cannot be spoken to a port that expects TLS.
  const inherited = usesTls && healthPort ? undefined : base?.protocol;
  const protocol = healthProtocol ?? inherited ?? (healthPath ? withPath : plain);
  const port = healthPort ?? base?.port ?? 'traffic-port';
  const [protocolKey, portKey] = [settings.keyOf('healthProtocol'), settings.keyOf('healthPort')];
  const warn = (reason: string): Diagnostic =>
    notice('ProbeCannotPass', `Every Node will count as unhealthy, as ${reason}.`);
  if (port === 'traffic-port' && spoken === 'UDP')
    yield warn(`a UDP port cannot be probed: remove ${portKey}`);
  const { nodePort } = service.spec.ports.find((each) => each.port === healthPort) ?? {};
  if (nodePort && nodePort !== healthPort)
    yield notice(
      'ProbeCannotPass',
      `${portKey} is a port of the Service, but probes go to the Nodes: write its node port ${nodePort}, unless a pod listens on the Nodes' own port ${port}.`,
    );
  if (protocol !== 'TCP' && (port === base?.port || port === cloud.config.sharedProbePort)) {
    if (isProxied)
      yield warn(
        `probes carry the PROXY header too, which kube-proxy cannot read: set ${protocolKey} to TCP${spoken === 'UDP' ? '' : ` and ${portKey} to traffic-port`}`,
      );
    else if (protocol !== 'HTTP')
      yield warn(`kube-proxy does not speak TLS on port ${port}: set ${protocolKey} to HTTP`);
  }
  if (protocol === 'HTTP' && port === KUBE_PROXY_PORT)
    return { protocol, port, path: yield* kubeProxyPath(context, base, spoken) };
  if (protocol.startsWith('HTTP')) return { protocol, port, path: healthPath ?? base?.path ?? '/' };
  if (healthPath)
    yield notice(
      'IgnoredSetting',
      `${settings.keyOf('healthPath')} has no effect on a ${protocol} probe: remove it.`,
    );
  return { protocol, port };
}

/** Under the Local policy only kube-proxy knows whether a Node has endpoints. */
function kubeProxyProbe({ cloud, service }: SpecContext, spoken: string): Probe | undefined {
  const { externalTrafficPolicy, healthCheckNodePort } = service.spec;
  if (externalTrafficPolicy === 'Local' && healthCheckNodePort) {
    return { protocol: 'HTTP', port: healthCheckNodePort, path: KUBE_PROXY_PATH };
  }
  const { healthProbeMode, sharedProbePort, sharedProbePath } = cloud.config;
  const shared = { protocol: 'HTTP', port: sharedProbePort, path: sharedProbePath };
  if (healthProbeMode === 'Shared') return shared;
  // Nothing answers a probe on a UDP port. A bare connection to kube-proxy passes with a PROXY header too.
  return spoken === 'UDP' ? { ...shared, protocol: 'TCP' } : undefined;
}

/** On its own port, kube-proxy answers any other path with a 404. */
function* kubeProxyPath(
  { cloud, settings }: SpecContext,
  base: Probe | undefined,
  spoken: string,
): Planning<string> {
  const usual = base?.path ?? KUBE_PROXY_PATH;
  const { healthPath = usual } = settings;
  const served = [KUBE_PROXY_PATH, '/livez', cloud.config.sharedProbePath];
  if (served.some((path) => healthPath === path || healthPath.startsWith(`${path}?`))) return healthPath;
  const instead =
    spoken === 'UDP' ? '' : `, or set ${settings.keyOf('healthPort')} to traffic-port to probe the pods`;
  yield notice(
    'IgnoredSetting',
    `${settings.keyOf('healthPath')} is not a path that kube-proxy serves on port ${KUBE_PROXY_PORT}, so ${usual} is probed: remove it${instead}.`,
  );
  return usual;
}

export function* desireTimeout(
  { settings, balancerType }: SpecContext,
  usual: number,
  most: number,
): Planning<number> {
  const timeoutSeconds = settings.healthTimeout ?? Math.min(usual, most);
  if (timeoutSeconds <= most) return timeoutSeconds;
  const message = `${settings.keyOf('healthTimeout')} is ${timeoutSeconds}: write at most ${most}, or raise ${settings.keyOf('healthInterval')}.`;
  // The Go controller never sends an NLB's timeout.
  yield (balancerType === 'NLB' ? notice : refuse)('InvalidAnnotation', message, 'healthTimeout');
  return Math.min(usual, most);
}

/** A health check of either kind of balancer, by the setting that decides each part. */
function probeSettings(check: HealthCheck | TargetHealthCheck): Partial<Record<SettingName, unknown>> {
  const [, protocol, port, path] =
    'target' in check
      ? (/^(\w+):(\d+)(.*)$/.exec(check.target) ?? [])
      : ['', check.protocol, check.port, check.path];
  return {
    healthProtocol: protocol,
    healthPort: port,
    healthPath: path,
    healthInterval: check.intervalSeconds,
    healthTimeout: check.timeoutSeconds,
    healthyThreshold: check.healthyThreshold,
    unhealthyThreshold: check.unhealthyThreshold,
  };
}

/** The settings in which two health checks differ. */
export function differingProbeSettings<T extends HealthCheck | TargetHealthCheck>(
  present: T | undefined,
  wanted: T,
): SettingName[] {
  const [before, after] = [present && probeSettings(present), probeSettings(wanted)];
  return (Object.keys(after) as SettingName[]).filter((setting) => before?.[setting] !== after[setting]);
}
