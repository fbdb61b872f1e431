// Which instances are a Machine's. The client token and the tags are stored in the cloud, so their form must not change.
import { clientTokenPrefixOf, Cluster } from '../../cloud/identity/cluster.ts';
import type { Instance, Tags } from '../../cloud/model/resources.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';
import { keyOf } from '../../kube/objects.ts';
import type { Machine, Template } from './types.ts';

export const MACHINE_TAG = `${OWN_TAG_PREFIX}machine`;
const MEMORY_TAG = `${OWN_TAG_PREFIX}memory`;
const JOINED = 'joined';

/** Marks an instance that has had a Node. It is never terminated for want of a Machine. */
export const JOINED_TAGS: Tags = new Map([[MEMORY_TAG, JOINED]]);

export function hasJoined({ tags }: Instance): boolean {
  return tags.get(MEMORY_TAG)?.split(' ').includes(JOINED) ?? false;
}

export function clientTokenOf(cluster: Cluster, machineUid: string, attempt: number): string {
  return `${clientTokenPrefixOf(cluster.id)}${machineUid.replaceAll('-', '')}-${attempt}`;
}

/** A providerID alone proves nothing. A restored Machine has a new UID, and only the tags to go by. */
export function isInstanceOf(cluster: Cluster, machine: Machine, instance: Instance): boolean {
  const { metadata, status: { launch } = {} } = machine;
  // Where a listing leaves tokens out, the token is the one to which the cloud answered with this instance.
  const clientToken =
    instance.clientToken ?? (launch?.instanceID === instance.id ? launch.clientToken : undefined);
  return (
    (cluster.hasLaunched({ clientToken }) &&
      clientToken?.split('-')[2] === metadata.uid.replaceAll('-', '')) ||
    (instance.tags.get(MACHINE_TAG) === keyOf(machine) && cluster.owns(instance.tags))
  );
}

export function instanceTagsOf(cluster: Cluster, machine: Machine, template: Template): Tags {
  return new Map([
    ['Name', machine.metadata.name],
    ...Object.entries(template.tags ?? {}),
    ...cluster.ownerTags(),
    [MACHINE_TAG, keyOf(machine)],
  ]);
}
