import type { CloudConnection } from '../../cloud/connect.ts';
import type { Operation } from '../../cloud/drivers/operations.ts';
import type { Capability, CapabilityStatus } from '../../cloud/model/capabilities.ts';
import type { Notes } from './check-runner.ts';

/** The controller tries these only once it needs them. */
export const FURTHER_PROBES: readonly Operation[] = [
  'read-account-limits',
  'read-zone-ids',
  'read-topology',
  'read-fargate-machines',
  'create-route',
  'remove-instance-tags',
];

const LISTINGS: readonly (readonly [Operation, what: string])[] = [
  ['read-instances', 'instances'],
  ['read-groups', 'security groups'],
  ['read-balancers', 'load balancers'],
];

export interface CapabilityRow extends CapabilityStatus {
  readonly name: Capability;
}

export function capabilityRows(connection: CloudConnection): CapabilityRow[] {
  return Array.from(connection.capabilities(), ([name, status]) => ({ name, ...status }));
}

/** Comes last, when every read that the Nodes and Services need has been made. A capability that is off is no fault. */
export function checkCloudRights(notes: Notes, connection: CloudConnection): void {
  const { calls, endpoints } = connection.info.profile;
  const missing = connection.missingRights();
  if (missing.length === 0) notes.ok('No required read was denied.');
  else
    notes.error(
      `Allow ${missing.join(', ')} in the controller's ${calls.policyName}. config/policies holds one that is complete.`,
    );

  const served = LISTINGS.flatMap(([operation, what]) => {
    const api = connection.apiOf(operation);
    return api ? `${what} by ${endpoints.services[api]?.title ?? api}` : [];
  });
  if (served.length > 0) notes.ok(`Served: ${served.join(', ')}.`);
  notes.skipped(
    `Required writes are not tried: docs/rights.md lists the published policies that allow them all.`,
  );
}
