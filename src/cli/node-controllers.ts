import type { Logger } from 'pino';
import { UserError } from '../base/errors.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { PROFILES } from '../cloud/profile.ts';
import { type ExtraLabel, parseExtraLabels } from '../instances/extra-labels.ts';
import { InstancesV2 } from '../instances/instances-v2.ts';
import { isReservedKey } from '../instances/label-syntax.ts';
import { LifecycleController } from '../instances/lifecycle-controller.ts';
import { LifecycleFindings } from '../instances/lifecycle-findings.ts';
import { NodeController } from '../instances/node-controller.ts';
import { TaggingController } from '../instances/tagging-controller.ts';
import type { Controller, ControllerKit } from '../kube/controller.ts';
import { PodRanges } from '../routes/pod-ranges.ts';
import { RouteController } from '../routes/route-controller.ts';
import type { Flags } from './flags.ts';

/** Finds mistakes at start-up, which a standby would otherwise meet only on becoming the leader. */
export function checkNodeFlags(
  flags: Flags,
  chosen: readonly { readonly alias: string }[],
  log: Logger,
): void {
  const runs = (alias: string): boolean => chosen.some((entry) => entry.alias === alias);
  for (const { key } of parseExtraLabels(flags['extra-node-labels'])) {
    if (isReservedKey(key))
      log.warn(`--extra-node-labels does not set ${key}, whose domain is Kubernetes' own`);
  }
  if (runs('tagging') && flags.tags.size === 0) {
    throw new UserError('The tagging controller needs tags: add --tags=KEY=VALUE.');
  }
  if (flags.tags.has('')) throw new UserError('--tags holds a tag without a key. Write each as KEY=VALUE.');
  if (!runs('tagging') && flags.tags.size > 0)
    log.warn('--tags has no effect without --controllers=*,tagging');
  if (runs('route') && !podRangesOf(flags) && flags['configure-cloud-routes']) {
    const level = flags.given.has('configure-cloud-routes') ? 'warn' : 'info';
    log[level]('no pod routes are managed, because --cluster-cidr is not set');
  }
}

export function createNodeController(kit: ControllerKit, cloud: Cloud, flags: Flags): Controller {
  const periodMs = Math.min(flags['node-status-update-frequency'], flags['cloud-resync-period'] || Infinity);
  return new NodeController(kit, new InstancesV2(cloud, extraLabelsOf(flags)), periodMs);
}

export function createLifecycleController(kit: ControllerKit, cloud: Cloud, flags: Flags): Controller {
  const findings = new LifecycleFindings(cloud, new InstancesV2(cloud));
  return new LifecycleController(kit, findings, flags['node-monitor-period']);
}

export function createRouteController(
  kit: ControllerKit,
  cloud: Cloud,
  flags: Flags,
): Controller | undefined {
  const ranges = podRangesOf(flags);
  const periodMs = flags['route-reconciliation-period'] || flags['cloud-resync-period'];
  return ranges && new RouteController(kit, cloud, ranges, periodMs);
}

export function createTaggingController(kit: ControllerKit, cloud: Cloud, flags: Flags): Controller {
  return new TaggingController(kit, cloud.inventory.instanceTags, flags.tags);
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
