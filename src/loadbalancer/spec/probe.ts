import type { TargetHealthCheck } from '../../cloud/model/network-balancers.ts';
import type { HealthCheck } from '../../cloud/model/resources.ts';
import type { SettingName } from './annotations.ts';
import { notice, type Planning, refuse } from './diagnostics.ts';
import type { SpecContext } from './settings.ts';

const KUBE_PROXY_PATH = '/healthz';

export interface Probe {
  readonly protocol: string;
  readonly port: number | 'traffic-port';
  /** For HTTP and HTTPS only. */
  readonly path?: string;
}

/** What the health check asks the Nodes. `usualProtocol` is that of a probe of the traffic port. */
export function* desireProbe(context: SpecContext, usualProtocol: string): Planning<Probe> {
  const { cloud, settings } = context;
  const { healthProtocol, healthPort, healthPath, healthInterval = 0 } = settings;
  const most = cloud.profile.balancing.maxHealthIntervalSeconds;
  if (healthInterval > most)
    refuse(
      'InvalidAnnotation',
      `${settings.keyOf('healthInterval')} is ${healthInterval}: write at most ${most}.`,
      'healthInterval',
    );

  const base = kubeProxyProbe(context);
  const isTrafficPort = healthPort === undefined || healthPort === 'traffic-port';
  const protocol =
    healthProtocol ?? base?.protocol ?? (healthPath ? 'HTTP' : isTrafficPort ? usualProtocol : 'TCP');
  const port = healthPort ?? base?.port ?? 'traffic-port';
  if (protocol.startsWith('HTTP')) return { protocol, port, path: healthPath ?? base?.path ?? '/' };
  if (healthPath)
    yield notice(
      'IgnoredSetting',
      `${settings.keyOf('healthPath')} has no effect on a ${protocol} probe: remove it.`,
    );
  return { protocol, port };
}

/** Under the Local policy only kube-proxy knows whether a Node has endpoints. */
function kubeProxyProbe({ cloud, service }: SpecContext): Probe | undefined {
  const { externalTrafficPolicy, healthCheckNodePort } = service.spec;
  if (externalTrafficPolicy === 'Local' && healthCheckNodePort) {
    return { protocol: 'HTTP', port: healthCheckNodePort, path: KUBE_PROXY_PATH };
  }
  const { healthProbeMode, sharedProbePort, sharedProbePath } = cloud.config;
  return healthProbeMode === 'Shared'
    ? { protocol: 'HTTP', port: sharedProbePort, path: sharedProbePath }
    : undefined;
}

export function assertTimeoutFits({ settings }: SpecContext, timeoutSeconds: number, most: number): void {
  if (timeoutSeconds <= most) return;
  const message = `${settings.keyOf('healthTimeout')} is ${timeoutSeconds}: write at most ${most}, or raise ${settings.keyOf('healthInterval')}.`;
  refuse('InvalidAnnotation', message, 'healthTimeout');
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
