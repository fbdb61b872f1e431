import type { Cloud } from '../cloud/cloud.ts';
import { READ_RIGHTS, type ReadRight } from '../cloud/startup/probes.ts';
import type { Controller, ControllerKit } from '../kube/controller.ts';
import { ServiceController } from '../loadbalancer/controller.ts';
import type { BalancerOptions } from '../loadbalancer/inputs.ts';
import type { Flags } from './flags.ts';
import {
  createLifecycleController,
  createNodeController,
  createRouteController,
  createTaggingController,
} from './node-controllers.ts';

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
  /** The rights to read the cloud that start-up tries for it. */
  readonly reads: readonly ReadRight[];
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
    reads: ['ec2:DescribeInstances'],
    create: createNodeController,
  },
  {
    name: 'cloud-node-lifecycle-controller',
    alias: 'cloud-node-lifecycle',
    help: 'Taints Nodes whose instance is stopped, and deletes those whose instance is gone.',
    account: 'node-controller',
    reads: ['ec2:DescribeInstances'],
    migrates: true,
    create: createLifecycleController,
  },
  {
    name: 'service-lb-controller',
    alias: 'service',
    help: 'Gives each Service of type LoadBalancer its load balancer.',
    account: 'service-controller',
    reads: READ_RIGHTS,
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
    reads: ['ec2:DescribeInstances', 'ec2:DescribeRouteTables'],
    migrates: true,
    create: createRouteController,
  },
  {
    name: 'tagging-controller',
    alias: 'tagging',
    help: "Tags the Nodes' instances.",
    account: 'tagging-controller',
    reads: [],
    isOffByDefault: true,
    create: createTaggingController,
  },
];
