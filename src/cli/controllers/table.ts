import { UserError } from '../../base/errors.ts';
import type { Operation } from '../../cloud/drivers/operations.ts';
import { parseExtraLabels } from '../../instances/extra-labels.ts';
import { InstanceChecker } from '../../instances/instance-checker.ts';
import { InstancesV2 } from '../../instances/instances-v2.ts';
import { LifecycleController } from '../../instances/lifecycle-controller.ts';
import { NodeController } from '../../instances/node-controller.ts';
import { TaggingController } from '../../instances/tagging-controller.ts';
import { isReservedKey } from '../../kube/label-syntax.ts';
import { ServiceController } from '../../loadbalancer/controller.ts';

import { RouteController } from '../../routes/route-controller.ts';
import { POOL_FLAGS } from '../flags/pool-flags.ts';
import { rbacRules, type ControllerDef } from './definition.ts';
import {
  balancerOptionsOf,
  extraLabelsOf,
  podRangesOf,
  poolOptionsOf,
  SERVICE_CONTROLLER,
} from './options.ts';
import { poolRbacRules } from './pool-rights.ts';

const SERVICE_PROBES: readonly Operation[] = [
  'read-instances',
  'read-groups',
  'read-subnets',
  'read-route-tables',
  'read-balancers',
  'read-target-groups',
  'read-balancer-tags',
  'read-balancer-attributes',
  'read-target-attributes',
  'read-public-ips',
  'set-certificate',
  'add-balancer-tags',
  'remove-group-tags',
  'remove-balancer-tags',
];
const ROUTE_PROBES: readonly Operation[] = [
  'read-instances',
  'read-route-tables',
  'create-route',
  'delete-route',
  'disable-source-check',
];

export const CONTROLLERS = Object.freeze<ControllerDef[]>([
  {
    name: 'cloud-node-controller',
    alias: 'cloud-node',
    help: 'Initialises new Nodes and keeps their addresses current.',
    account: 'node-controller',
    rbac: () => [...rbacRules('patch', 'nodes'), ...rbacRules('patch', 'nodes/status')],
    probes: () => ['read-instances'],
    checkFlags: (flags, _isEnabled, log) => {
      for (const { key } of parseExtraLabels(flags['extra-node-labels'])) {
        if (isReservedKey(key))
          log.warn(`--extra-node-labels does not set ${key}, whose domain is Kubernetes' own`);
      }
    },
    create: (context, cloud, flags) => {
      const periodMs = Math.min(
        flags['node-status-update-frequency'],
        flags['cloud-resync-period'] || Infinity,
      );
      return new NodeController(context, new InstancesV2(cloud, extraLabelsOf(flags)), periodMs);
    },
  },
  {
    name: 'cloud-node-lifecycle-controller',
    alias: 'cloud-node-lifecycle',
    help: 'Taints Nodes whose instance is stopped, and deletes those whose instance is gone.',
    account: 'node-controller',
    rbac: () => rbacRules('patch delete', 'nodes'),
    probes: () => ['read-instances'],
    migrates: true,
    create: (context, cloud, flags) => {
      const checker = new InstanceChecker(cloud, new InstancesV2(cloud));
      return new LifecycleController(context, checker, flags['node-monitor-period']);
    },
  },
  {
    ...SERVICE_CONTROLLER,
    help: 'Gives each Service of type LoadBalancer its load balancer.',
    account: 'service-controller',
    rbac: () => [
      ...rbacRules('patch', 'services/status'),
      ...rbacRules('patch', 'nodes/status', {
        account: 'node-controller',
        ifDenied: 'no Node is marked as drained',
      }),
    ],
    probes: () => SERVICE_PROBES,
    migrates: true,
    create: (context, cloud, flags) =>
      new ServiceController(context, cloud, {
        ...balancerOptionsOf(flags),
        concurrency: flags['concurrent-service-syncs'],
        resyncPeriodMs: flags['cloud-resync-period'],
      }),
  },
  {
    name: 'node-route-controller',
    alias: 'route',
    help: "Routes each Node's pod range to its instance.",
    account: 'route-controller',
    rbac: () => rbacRules('patch', 'nodes/status'),
    probes: (flags) => (podRangesOf(flags) ? ROUTE_PROBES : []),
    migrates: true,
    checkFlags: (flags, isEnabled, log) => {
      if (!isEnabled || podRangesOf(flags) || !flags['configure-cloud-routes']) return;
      const level = flags.given.has('configure-cloud-routes') ? 'warn' : 'info';
      log[level]('no pod routes are managed, because --cluster-cidr is not set');
    },
    create: (context, cloud, flags) => {
      const ranges = podRangesOf(flags);
      const periodMs = flags['route-reconciliation-period'] || flags['cloud-resync-period'];
      return ranges && new RouteController(context, cloud, ranges, periodMs);
    },
  },
  {
    name: 'tagging-controller',
    alias: 'tagging',
    help: "Tags the Nodes' instances.",
    account: 'tagging-controller',
    rbac: () => rbacRules('patch', 'nodes'),
    probes: () => ['add-instance-tags', 'remove-instance-tags'],
    isOffByDefault: true,
    checkFlags: ({ tags }, isEnabled, log) => {
      if (isEnabled && tags.size === 0)
        throw new UserError('The tagging controller needs tags: add --tags=KEY=VALUE.');
      if (tags.has('')) throw new UserError('--tags holds a tag without a key. Write each as KEY=VALUE.');
      if (!isEnabled && tags.size > 0) log.warn('--tags has no effect without --controllers=*,tagging');
    },
    create: (context, cloud, flags) =>
      new TaggingController(context, cloud.inventory.instanceTags, flags.tags),
  },
  {
    name: 'nodepool-controller',
    alias: 'nodepool',
    help: 'Launches, repairs and replaces the workers of each NodePool.',
    account: 'nodepool-controller',
    rbac: poolRbacRules,
    probes: () => ['read-instances', 'read-groups', 'read-subnets'],
    isOffByDefault: true,
    checkFlags: ({ given }, isEnabled, log) => {
      for (const flag of isEnabled ? [] : [...given].filter((name) => name in POOL_FLAGS))
        log.warn(`--${flag} has no effect without --controllers=*,nodepool`);
    },
    create: (context, cloud, flags) => ({
      async run() {
        // Loaded only now, so that pools cost no memory where they are off.
        const { runNodePools } = await import('../../pools/start.ts');
        await runNodePools(context, cloud, poolOptionsOf(flags));
      },
    }),
  },
]);
