import { UserError } from '../../base/errors.ts';
import { Cluster, clusterIdsIn, isSameCluster } from '../identity/cluster.ts';
import type { Subnet, Tags } from '../model/resources.ts';
import type { ClusterTagProfile } from '../profiles/profile.ts';
import type { Access } from './access.ts';

type Settings = Pick<Access, 'profile' | 'config' | 'environment'>;

interface OwnInstance {
  readonly id: string;
  readonly tags: Tags;
  /** Called at most once, and only if its tags could change the answer. */
  subnet(): Promise<Subnet | undefined>;
}

const SET_THE_ID = 'set KubernetesClusterID in the cloud config';

export function configuredClusterId({ profile, config, environment }: Settings): string | undefined {
  const fromConfig = config.clusterId ?? config.legacyClusterId;
  const fromVariable = environment.setting(profile.clusterTags.idVariable);
  if (fromConfig && fromVariable && fromConfig !== fromVariable.value) {
    throw new UserError(
      `The cloud config gives the cluster ID "${fromConfig}", but ${fromVariable.origin} gives ` +
        `"${fromVariable.value}". Make them equal, or remove one.`,
    );
  }
  return fromConfig ?? fromVariable?.value;
}

/** From the settings, else from the tags of our own instance. The ID decides what we may delete. */
export async function identifyCluster(settings: Settings, own: OwnInstance | undefined): Promise<Cluster> {
  const tagging = taggingOf(settings);
  const configured = configuredClusterId(settings);
  const onInstance = own ? clusterIdsIn(own.tags, tagging) : [];
  const legacyId = own?.tags.get(tagging.legacyKey) || undefined;

  const stated = configured ?? (own && idFromInstance(own.id, onInstance, legacyId, tagging));
  const subnetMatters = tagging.readsOwnSubnet && (!stated || tagging.sharedIdPart?.test(stated));
  const subnet = subnetMatters ? await own?.subnet() : undefined;
  const onSubnet = subnet ? clusterIdsIn(subnet.tags, tagging) : [];

  const id = stated ?? idFromWeakerTags(subnet?.id, onSubnet, legacyId, tagging);
  if (!id) {
    throw new UserError(
      `Cannot tell which cluster this is: instance ${own?.id ?? ''} has no ` +
        `${tagging.prefix}<cluster ID> tag. Add the tag, or ${SET_THE_ID}.`,
    );
  }
  return new Cluster(tagging, {
    id,
    // A subnet may be shared, so the other clusters that it names are not ours.
    aliases: [...onInstance, ...onSubnet].filter((other) => isSameCluster(id, other, tagging)),
    usesLegacyTag: configured ? settings.config.legacyClusterId !== undefined : legacyId === id,
  });
}

/** For a cluster that is only named. `seen` are tags in its region, which may hold its other IDs. */
export function clusterWithId(settings: Settings, id: string, seen: readonly Tags[]): Cluster {
  const tagging = taggingOf(settings);
  const ids = seen.flatMap((tags) => clusterIdsIn(tags, tagging));
  return new Cluster(tagging, { id, aliases: ids.filter((other) => isSameCluster(id, other, tagging)) });
}

function taggingOf({ profile: { clusterTags }, environment }: Settings): ClusterTagProfile {
  const legacyKey = environment.setting(clusterTags.legacyKeyVariable)?.value ?? clusterTags.legacyKey;
  return { ...clusterTags, legacyKey };
}

function idFromInstance(
  instanceId: string,
  ids: readonly string[],
  legacyId: string | undefined,
  tagging: ClusterTagProfile,
): string | undefined {
  const id = soleCluster(`instance ${instanceId}`, ids, tagging);
  if (!tagging.legacyMarksMembership) return id;
  if (id && legacyId && id !== legacyId) {
    throw conflict(`instance ${instanceId}`, [tagging.prefix + id, `${tagging.legacyKey}=${legacyId}`]);
  }
  return id ?? legacyId;
}

/** For an instance without a cluster tag. One predecessor would trust its subnet, another its legacy tag. */
function idFromWeakerTags(
  subnetId: string | undefined,
  onSubnet: readonly string[],
  legacyId: string | undefined,
  tagging: ClusterTagProfile,
): string | undefined {
  if (!subnetId || onSubnet.length === 0) return legacyId;
  if (!legacyId) return soleCluster(`subnet ${subnetId}`, onSubnet, tagging);
  if (onSubnet.some((id) => isSameCluster(id, legacyId, tagging))) return legacyId;
  throw conflict(`instance and its subnet ${subnetId}`, [
    `${tagging.legacyKey}=${legacyId}`,
    ...onSubnet.map((id) => tagging.prefix + id),
  ]);
}

function soleCluster(holder: string, ids: readonly string[], tagging: ClusterTagProfile): string | undefined {
  // Tags come in no fixed order, and the ID that is written must not change between starts.
  const [id, ...others] = ids.toSorted((a, b) => a.length - b.length || a.localeCompare(b, 'en'));
  if (id === undefined || others.every((other) => isSameCluster(id, other, tagging))) return id;
  throw conflict(
    holder,
    ids.map((each) => tagging.prefix + each),
  );
}

function conflict(holder: string, tags: readonly string[]): UserError {
  return new UserError(
    `The tags of the controller's ${holder} name different clusters: ${tags.join(', ')}. ` +
      `Remove the wrong tag, or ${SET_THE_ID}.`,
  );
}
