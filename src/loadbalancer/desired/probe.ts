import { UserError } from '../../base/errors.ts';
import type { HealthCheck } from '../../cloud/model/resources.ts';
import type { PlanContext } from './context.ts';

const KUBE_PROXY_PATH = '/healthz';

export interface Probe {
  readonly protocol: string;
  readonly port: number | 'traffic-port';
  /** For HTTP and HTTPS only. */
  readonly path?: string;
}

/** What the health check asks the Nodes. `usualProtocol` is that of a probe of the traffic port. */
export function desireProbe(context: PlanContext, usualProtocol: string): Probe {
  const { cloud, settings, diagnostics } = context;
  const { healthProtocol, healthPort, healthPath, healthInterval = 0 } = settings;
  const { maxHealthIntervalSeconds } = cloud.profile.balancing;
  if (healthInterval > maxHealthIntervalSeconds) {
    throw new UserError(
      `${settings.keyOf('healthInterval')} is ${healthInterval}: write at most ${maxHealthIntervalSeconds}.`,
      'InvalidAnnotation',
    );
  }

  const base = kubeProxyProbe(context);
  const isTrafficPort = healthPort === undefined || healthPort === 'traffic-port';
  const protocol =
    healthProtocol ?? base?.protocol ?? (healthPath ? 'HTTP' : isTrafficPort ? usualProtocol : 'TCP');
  const port = healthPort ?? base?.port ?? 'traffic-port';
  if (protocol.startsWith('HTTP')) return { protocol, port, path: healthPath ?? base?.path ?? '/' };
  if (healthPath) {
    diagnostics.notice(
      'IgnoredSetting',
      `${settings.keyOf('healthPath')} has no effect on a ${protocol} probe: remove it.`,
    );
  }
  return { protocol, port };
}

/** Under the Local policy only kube-proxy knows whether a Node has endpoints. */
function kubeProxyProbe({ cloud, service }: PlanContext): Probe | undefined {
  const { externalTrafficPolicy, healthCheckNodePort } = service.spec;
  if (externalTrafficPolicy === 'Local' && healthCheckNodePort) {
    return { protocol: 'HTTP', port: healthCheckNodePort, path: KUBE_PROXY_PATH };
  }
  const { healthProbeMode, sharedProbePort, sharedProbePath } = cloud.config;
  return healthProbeMode === 'Shared'
    ? { protocol: 'HTTP', port: sharedProbePort, path: sharedProbePath }
    : undefined;
}

export function assertTimeoutFits({ settings }: PlanContext, timeoutSeconds: number, most: number): void {
  if (timeoutSeconds <= most) return;
  throw new UserError(
    `${settings.keyOf('healthTimeout')} is ${timeoutSeconds}: write at most ${most}, or raise ${settings.keyOf('healthInterval')}.`,
    'InvalidAnnotation',
  );
}

export function probedPort(check: HealthCheck | undefined): number | undefined {
  const [, port] = /:(\d+)/.exec(check?.target ?? '') ?? [];
  return port === undefined ? undefined : Number(port);
}
