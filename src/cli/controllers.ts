import type { Cloud } from '../cloud/cloud.ts';
import type { Operation } from '../cloud/drivers/operations.ts';
import type { Controller, ControllerKit } from '../kube/controller.ts';
import { ServiceController } from '../loadbalancer/controller.ts';
import type { BalancerOptions } from '../loadbalancer/observe/inputs.ts';
import type { Flags } from './flags.ts';
import {
  createLifecycleController,
  createNodeController,
  createRouteController,
  createTaggingController,
  podRangesOf,
} from './node-controllers.ts';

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

export function balancerOptionsOf(flags: Flags): BalancerOptions {
  return {
    clusterName: flags['cluster-name'],
    extraTags: flags['extra-loadbalancer-tags'],
    sharedBackendGroup: flags['shared-backend-security-group'],
    paused: flags['pause-load-balancers'],
  };
}

export interface ControllerEntry {
  /** With `alias`, what `--controllers` calls it. */
  readonly name: string;
  readonly alias: string;
  readonly help: string;
  /** The kube-system ServiceAccount that it writes as under `--use-service-account-credentials`. */
  readonly account: string;
  /** The cloud operations whose rights are tried for it before it runs. */
  readonly probes: (flags: Flags) => readonly Operation[];
  /** Whether `*` leaves it out. */
  readonly isOffByDefault?: boolean;
  /** Whether kube-controller-manager once ran it, so that it waits for the migration Lease. */
  readonly migrates?: boolean;
  /** Called on winning the election. It gives nothing if the flags leave the controller no work. */
  readonly create?: (kit: ControllerKit, cloud: Cloud, flags: Flags) => Controller | undefined;
}

/** Every controller of the Go programs. One without `create` can be named, but does not run. */
export const CONTROLLERS: readonly ControllerEntry[] = [
  {
    name: 'cloud-node-controller',
    alias: 'cloud-node',
    help: 'Initialises new Nodes and keeps their addresses current.',
    account: 'node-controller',
    probes: () => ['read-instances'],
    create: createNodeController,
  },
  {
    name: 'cloud-node-lifecycle-controller',
    alias: 'cloud-node-lifecycle',
    help: 'Taints Nodes whose instance is stopped, and deletes those whose instance is gone.',
    account: 'node-controller',
    probes: () => ['read-instances'],
    migrates: true,
    create: createLifecycleController,
  },
  {
    name: 'service-lb-controller',
    alias: 'service',
    help: 'Gives each Service of type LoadBalancer its load balancer.',
    account: 'service-controller',
    probes: () => SERVICE_PROBES,
    migrates: true,
    create: (kit, cloud, flags) =>
      new ServiceController(kit, cloud, {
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
    probes: (flags) => (podRangesOf(flags) ? ROUTE_PROBES : []),
    migrates: true,
    create: createRouteController,
  },
  {
    name: 'tagging-controller',
    alias: 'tagging',
    help: "Tags the Nodes' instances.",
    account: 'tagging-controller',
    probes: () => ['add-instance-tags', 'remove-instance-tags'],
    isOffByDefault: true,
    create: createTaggingController,
  },
];
