import type { Site } from '../cloud/cloud.ts';
import type { Location } from '../cloud/compute/locate.ts';
import type { Attributes, PublicIp, RouteTable, Subnet, Tags } from '../cloud/model.ts';
import type { Service } from '../kube/objects.ts';
import type { Estate, Owned } from './ownership/ownership.ts';

/** The flags that shape what is built. */
export interface BalancerOptions {
  readonly clusterName: string;
  readonly extraTags: Tags;
  readonly sharedBackendGroup: boolean;
}

/** A Node, as load balancers see it. */
export interface Member {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  /** On its way out, or labelled to stay out of all balancers. */
  readonly excluded: boolean;
  readonly location: Location;
}

export interface Fleet {
  readonly members: readonly Member[];
  /** Every group that a Node's instance is in. */
  readonly groupIds: ReadonlySet<string>;
}

/** What the cloud shows, as far as one Service's plan needs it. */
export interface Observed extends Estate {
  readonly owned: Owned;
  readonly fleet: Fleet;
  readonly subnets: ReadonlyMap<string, Subnet>;
  readonly routeTables: ReadonlyMap<string, RouteTable>;
  /** By balancer name. */
  readonly attributes: ReadonlyMap<string, Attributes>;
  /** By address, where they have been read. */
  readonly publicIps?: ReadonlyMap<string, PublicIp>;
  /** Reads that failed. What rests on them is left out of the plan, and the rest goes on. */
  readonly failures: readonly Error[];
}

/** All that a plan depends on. */
export interface Inputs {
  readonly site: Site;
  readonly options: BalancerOptions;
  readonly service: Service;
  readonly observed: Observed;
}
