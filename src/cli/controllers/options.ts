// Flags as the controllers take them. `plan` and `doctor` use these too.
import { PROFILES } from '../../cloud/profile.ts';
import { parseExtraLabels, type ExtraLabel } from '../../instances/extra-labels.ts';
import { isReservedKey } from '../../kube/label-syntax.ts';
import type { BalancerOptions } from '../../loadbalancer/observe/inputs.ts';
import type { PoolOptions } from '../../pools/observe/scope.ts';
import { PodRanges } from '../../routes/pod-ranges.ts';
import type { Flags } from '../flags/flags.ts';
import { isChosen } from './definition.ts';

export const SERVICE_CONTROLLER = { name: 'service-lb-controller', alias: 'service' } as const;

export function balancerOptionsOf(flags: Flags): BalancerOptions {
  return {
    clusterName: flags['cluster-name'],
    extraTags: flags['extra-loadbalancer-tags'],
    sharedBackendGroup: flags['shared-backend-security-group'],
    allowedProbePorts: flags['allowed-probe-ports'],
    paused: flags['pause-load-balancers'],
  };
}

export function extraLabelsOf(flags: Flags): ExtraLabel[] {
  return parseExtraLabels(flags['extra-node-labels']).filter(({ key }) => !isReservedKey(key));
}

/** Undefined when no routes are to be managed. */
export function podRangesOf(flags: Flags): PodRanges | undefined {
  const clusterCidr = flags['cluster-cidr'];
  if (!flags['configure-cloud-routes'] || clusterCidr === undefined) return undefined;
  return new PodRanges(clusterCidr, PROFILES[flags['cloud-provider']]);
}

export function poolOptionsOf(flags: Flags): PoolOptions {
  const secret = flags['credentials-secret'];
  return {
    namespace: flags['nodepool-namespace'],
    bootstrapPort: flags['bootstrap-port'],
    bootstrapAddresses: flags['bootstrap-addresses'],
    credentialsSecret: secret?.namespace === flags['nodepool-namespace'] ? secret.name : undefined,
    hasServiceController: isChosen(SERVICE_CONTROLLER, flags.controllers),
    pollPeriodMs: flags['node-monitor-period'],
    resyncPeriodMs: flags['cloud-resync-period'],
    readLagMs: flags['cloud-read-lag'],
  };
}
