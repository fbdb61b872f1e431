import { UserError } from '../../base/errors.ts';
import type { CloudConfig } from '../config/cloud-config.ts';
import type { Environment, Setting } from '../environment/environment.ts';
import type { Profile } from '../profiles/profile.ts';

/** What the flags of a command that runs outside the cluster say about it. */
export interface NamedCluster {
  readonly id?: Setting | undefined;
  readonly region?: Setting | undefined;
}

interface Settings {
  readonly profile: Profile;
  readonly config: CloudConfig;
  readonly environment: Environment;
}

/** The config, with the cluster ID that all settings agree on. None outranks another, as it decides what is deleted. */
export function withNamedCluster(
  { profile, config, environment }: Settings,
  named: NamedCluster,
): CloudConfig {
  const written = config.clusterId ?? config.legacyClusterId;
  const [id, ...others] = [
    named.id,
    written ? { value: written, origin: 'the cloud config' } : undefined,
    environment.setting(profile.clusterTags.idVariable),
  ].filter((setting) => setting !== undefined);
  if (!id) {
    throw new UserError(
      `Cannot tell which cluster is meant. Add --cluster-id, with the ID in its tag ${profile.clusterTags.prefix}<ID>.`,
    );
  }
  const other = others.find(({ value }) => value !== id.value);
  if (other) throw disagreement('cluster ID', id, other);
  return { ...config, clusterId: id.value };
}

export function disagreement(what: string, one: Setting, other: Setting): UserError {
  return new UserError(
    `The ${what} is "${one.value}" by ${one.origin}, but "${other.value}" by ${other.origin}. ` +
      'Make them equal, or remove one.',
  );
}
