// Which API can do what on a cloud, and with which right. The policies and the docs are checked against this.
import { ApiInvoker } from '../calls/api-invoker.ts';
import type { Connection } from '../calls/connection.ts';
import { ec2MachineDriver } from '../drivers/aws/ec2-machines.ts';
import { ec2Driver } from '../drivers/aws/ec2.ts';
import { elbDriver } from '../drivers/aws/elb.ts';
import { elbv2Driver } from '../drivers/aws/elbv2.ts';
import type { Driver, Implementation, Client } from '../drivers/driver.ts';
import { oapiMachineDriver } from '../drivers/oapi/machines.ts';
import { oapiDriver } from '../drivers/oapi/oapi.ts';
import type { Operation } from '../drivers/operations.ts';
import type { Capability } from '../model/capabilities.ts';
import type { ApiPreference, ApiService, Profile } from '../profiles/profile.ts';
import { CAPABILITIES, capabilitiesOf } from './capability-table.ts';

/** In order of preference. */
export const DRIVERS: readonly Driver[] = [oapiDriver, ec2Driver, elbDriver, elbv2Driver];

/** Those of node pools, which have a policy of their own and may have keys of their own. */
export const MACHINE_DRIVERS: readonly Driver[] = [oapiMachineDriver, ec2MachineDriver];

/** One API's way to do an operation. */
export interface Candidate {
  readonly operation: Operation;
  /** Undefined if the operation is required. */
  readonly capability: Capability | undefined;
  /** The main read about the same kind of resource. Policies tend to allow or deny the two together. */
  readonly listing: 'read-instances' | 'read-balancers';
  readonly api: ApiService;
  /** As a policy names it, such as `ec2:CreateTags`. */
  readonly right: string;
  /** Candidates with the same key are allowed or denied together. */
  readonly key: string;
  readonly implementation: Implementation<never, unknown>;
}

export type Catalogue = ReadonlyMap<Operation, readonly Candidate[]>;

/** Each operation that is used on the cloud, with its candidates in order of preference. */
export function catalogueOf(
  profile: Profile,
  preference: ApiPreference = 'auto',
  drivers = DRIVERS,
): Catalogue {
  const catalogue = new Map<Operation, Candidate[]>();
  for (const { api, prefix, operations } of drivers.filter(({ api }) => api in profile.endpoints.services)) {
    for (const [operation, implementation] of Object.entries(operations) as [
      Operation,
      Candidate['implementation'],
    ][]) {
      if (!isUsed(operation, profile)) continue;
      const right = `${prefix}:${implementation.action}`;
      // kOps allows tagging groups and denies tagging instances.
      const hasOwnKey = profile.rights.hasResourceConditions && operation.endsWith('-instance-tags');
      const key = hasOwnKey ? `${right} on instances` : right;
      const capability = capabilitiesOf(profile).find((name) =>
        CAPABILITIES[name].operations.includes(operation),
      );
      const isCompute = operation in ec2Driver.operations || drivers === MACHINE_DRIVERS;
      const listing = isCompute ? 'read-instances' : 'read-balancers';
      const candidate: Candidate = { operation, capability, listing, api, right, key, implementation };
      catalogue.set(operation, [...(catalogue.get(operation) ?? []), candidate]);
    }
  }
  return new Map(Array.from(catalogue, ([operation, all]) => [operation, pinned(all, preference)]));
}

/**
 * Restricts candidates to the preferred API. An operation that only the other API has still uses that one.
 */
function pinned(all: readonly Candidate[], preference: ApiPreference): readonly Candidate[] {
  const kept = all.filter(({ api, operation }) => {
    if (preference === 'oapi') return api === 'oapi';
    // Whether LBU can change a balancer's groups is unconfirmed.
    return preference === 'auto' || api !== 'oapi' || operation === 'set-groups';
  });
  return kept.length > 0 ? kept : all;
}

function isUsed(operation: Operation, { nodes, machines, balancing }: Profile): boolean {
  const movesSubnets = balancing.subnetsPerBalancer !== 'one';
  const conditions: Partial<Record<Operation, boolean>> = {
    'read-zone-ids': nodes.zoneIdLabel !== undefined,
    'read-topology': nodes.networkLayerLabelPrefix !== undefined,
    'read-fargate-machines': nodes.hasFargate,
    'read-balancer-policies': balancing.hasOapi,
    'read-account-id': !machines.knowsOwnerSelf,
    'read-instance-size': !machines.sizeInTypeName,
    'attach-subnet': movesSubnets,
    'detach-subnet': movesSubnets,
  };
  return conditions[operation] ?? true;
}

/** A client for each of the drivers whose API has an endpoint. */
export function connectDrivers(
  drivers: readonly Driver[],
  connection: Connection & { hasEndpoint(api: ApiService): boolean },
  invoker: ApiInvoker,
): Map<ApiService, Client> {
  const configured = drivers.filter(({ api }) => connection.hasEndpoint(api));
  return new Map(configured.map((driver) => [driver.api, driver.connect(connection, invoker)]));
}
