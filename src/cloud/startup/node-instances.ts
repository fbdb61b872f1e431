// A command that runs outside the cluster has no instance of its own. One of the Nodes' instances stands in.
import { UserError } from '../../base/errors.ts';
import { formatList, groupBy, sortBy, unique } from '../../base/lists.ts';
import { clusterIdsIn } from '../identity/cluster.ts';
import { parseProviderId } from '../identity/provider-id.ts';
import type { Instance } from '../model/resources.ts';
import type { Profile } from '../profiles/profile.ts';

/** Enough to outvote a stray instance, and few enough for one call. */
const MOST_INSTANCES = 20;

/** What a Node says about its machine. */
export interface NodeClues {
  readonly providerId: string | undefined;
  /** From its label, for a providerID that has no zone. */
  readonly zone: string | undefined;
  readonly isControlPlane: boolean;
}

export interface NodeInstance {
  readonly id: string;
  readonly region: string | undefined;
}

/** The instances that the Nodes name on this cloud. The control plane comes first, since the controller runs there. */
export function instancesNamedBy(nodes: readonly NodeClues[], profile: Profile): NodeInstance[] {
  return sortBy(nodes, ({ isControlPlane }) => [isControlPlane]).flatMap(({ providerId = '', zone = '' }) => {
    const parsed = parseProviderId(providerId);
    if (!parsed || !profile.nodes.ownInstanceId.test(parsed.instanceId)) return [];
    return { id: parsed.instanceId, region: profile.regions.inZoneName.exec(parsed.zone ?? zone)?.[0] };
  });
}

export function idsToLookUp(named: readonly NodeInstance[], region: string): string[] {
  const local = named.filter((each) => (each.region ?? region) === region);
  return local.slice(0, MOST_INSTANCES).map(({ id }) => id);
}

/** The first instance of the network and cluster that most of them are in. One with a cluster tag beats any without. */
export function chooseInstance(
  ids: readonly string[],
  found: readonly Instance[],
  { clusterTags }: Profile,
): Instance | undefined {
  const present = ids.flatMap(
    (id) => found.find((each) => each.id === id && each.state !== 'terminated') ?? [],
  );
  // Cluster API gives one cluster two IDs that share a part.
  const sharedPartOf = (id: string): string => clusterTags.sharedIdPart?.exec(id)?.[0] ?? id;
  const clustersOf = ({ tags }: Instance): string =>
    unique(clusterIdsIn(tags, clusterTags).map(sharedPartOf)).toSorted().join(' and ');
  const tagged = present.filter(clustersOf);
  const byPlace = groupBy(
    tagged.length > 0 ? tagged : present,
    (each) => `${clustersOf(each) || 'no cluster'} in ${each.vpcId ?? 'no network'}`,
  );
  const [most, next] = sortBy(byPlace.values(), ({ length }) => [-length]);
  if (next && next.length === most?.length) {
    throw new UserError(
      `The Nodes' instances are tagged for different clusters or lie in different networks: ${formatList([...byPlace.keys()])}. ` +
        'Set Zone, VPC, SubnetID and KubernetesClusterID in the cloud config.',
    );
  }
  return most?.[0];
}
