import type { CloudInfo } from '../../cloud/cloud.ts';
import type { Location } from '../../cloud/locate.ts';
import type { Capabilities } from '../../cloud/model/capabilities.ts';
import type { BackendHealth, PublicIp, RouteTable, Subnet, Tags } from '../../cloud/model/resources.ts';
import { type CloudSnapshot, EMPTY_SNAPSHOT } from '../../cloud/model/snapshot.ts';
import type { Service } from '../../kube/objects.ts';
import type { Owned } from './ownership.ts';

/** The flags that shape what is built. */
export interface BalancerOptions {
  readonly clusterName: string;
  readonly extraTags: Tags;
  readonly sharedBackendGroup: boolean;
  readonly allowedProbePorts: readonly number[];
  readonly paused: boolean;
}

/** A Node, as load balancers see it. */
export interface BackendNode {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  /** On its way out, or labelled to stay out of all balancers. */
  readonly excluded: boolean;
  readonly location: Location;
}

export interface NodeSet {
  readonly members: readonly BackendNode[];
  /** Every group that a Node's instance is in. */
  readonly groupIds: ReadonlySet<string>;
}

export interface ObservedHealth extends BackendHealth {
  /** Set without the right to read health. Every registered instance then counts as healthy. */
  readonly isAssumed?: boolean;
}

/** What the cloud shows, as far as one Service's plan needs it. A read that failed leaves no entry. */
export interface Observed extends CloudSnapshot {
  readonly owned: Owned;
  readonly nodeSet: NodeSet;
  readonly subnets: ReadonlyMap<string, Subnet>;
  /** Undefined without the right to read them. */
  readonly routeTables?: ReadonlyMap<string, RouteTable>;
  readonly capabilities: Capabilities;
  /** When it was observed, as `Date.now()` gives it. */
  readonly now: number;
  /** Whether a write whose outcome we do not know would have shown in these reads by now. */
  readonly showsAllWrites: boolean;
  /** Whether reads have left out something that the Service has, and its absence is yet to be confirmed. */
  readonly isIncomplete: boolean;
  /**
   * The health of each registered instance, by a classic balancer's DNS name or a target group's ARN. It is read
   * only on request, and a read that failed has no instances.
   */
  readonly health?: ReadonlyMap<string, ReadonlyMap<string, ObservedHealth>>;
  /** Whether backends have been kept for as long as they may wait for a successor. */
  readonly isOverdue?: boolean;
  /** The account's quotas for network balancers, where they are known. */
  readonly limits?: ReadonlyMap<string, number>;
  /** The Nodes with the Service's pods. They are read only where a quota may force a choice among Nodes. */
  readonly podHosts?: ReadonlySet<string>;
  /** For each user's group of the Service in which we have added rules, the ports that other Services ask for. */
  readonly portsOfOthers?: ReadonlyMap<string, readonly number[]>;
  /** By address, where they have been read. */
  readonly publicIps?: ReadonlyMap<string, PublicIp>;
  /** Reads that failed. What rests on them is left out of the plan, and the rest goes on. */
  readonly failures: readonly Error[];
}

/**
 * What is to be done for a Service. `update-backends` is for a balancer that cannot be deleted yet, and
 * `narrow-ranges` for one whose reads have failed.
 */
export type Intent = 'ensure' | 'delete' | 'pause' | 'update-backends' | 'narrow-ranges';

/** All that a plan depends on. */
export interface Inputs {
  readonly intent: Intent;
  readonly cloud: CloudInfo;
  readonly options: BalancerOptions;
  readonly service: Service;
  readonly observed: Observed;
}

/** For checks that need nothing from the cloud. */
export const NOTHING_OBSERVED: Observed = {
  ...EMPTY_SNAPSHOT,
  owned: { balancers: [], targetGroups: [], groups: [] },
  nodeSet: { members: [], groupIds: new Set() },
  subnets: new Map(),
  capabilities: new Map(),
  now: 0,
  showsAllWrites: true,
  isIncomplete: false,
  failures: [],
};
