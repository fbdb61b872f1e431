import type { Logger } from 'pino';
import { messageOf, UserError } from '../../base/errors.ts';
import type { CloudConfig } from '../config/cloud-config.ts';
import type { Environment, Setting } from '../environment/environment.ts';
import type { Metadata } from '../environment/metadata.ts';
import type { Profile } from '../profiles/profile.ts';
import { disagreement } from './named-cluster.ts';
import type { NodeInstance } from './node-instances.ts';
import { missingForDummySelf } from './self.ts';

export interface Location {
  readonly region: string;
  /** Unknown when only a region is configured. */
  readonly zone?: string;
  /** The setting that gave the region, if one did. */
  readonly regionOrigin?: string;
}

interface Sources {
  readonly profile: Profile;
  readonly config: CloudConfig;
  readonly environment: Environment;
  readonly metadata: Metadata;
  readonly log: Logger;
  /** Set by a command that runs outside the cluster, where metadata would describe another place. */
  readonly named?: { readonly region?: Setting | undefined } | undefined;
  readonly nodeInstances?: readonly NodeInstance[] | undefined;
}

/** From `Zone`, else from a configured region, else from the Nodes if they are given, else from instance metadata. */
export async function resolveLocation(sources: Sources): Promise<Location> {
  const { profile, config, environment, log, named } = sources;
  const zone = config.zone ? { value: config.zone, origin: 'Zone in the cloud config' } : undefined;
  const [chosen, ...others] = [
    named?.region,
    zone && { ...zone, value: regionOfZone(zone, profile) },
    config.region ? { value: config.region, origin: 'Region in the cloud config' } : undefined,
    environment.setting(profile.regions.variable),
  ].filter((setting) => setting !== undefined);

  if (!chosen) {
    if (named) throw new UserError('Cannot tell which region the cluster was in. Add --region.');
    const region = sources.nodeInstances?.find((each) => each.region)?.region;
    if (region) return { region };
    return locationFromMetadata(sources).catch((error: unknown) => {
      const ofNodes = sources.nodeInstances
        ? `no Node has a providerID with a zone of ${profile.title}, and `
        : '';
      throw new UserError(
        `Cannot tell which zone this is: ${ofNodes}${messageOf(error)}. Set Zone under [Global] in the cloud config.`,
      );
    });
  }
  for (const other of others.filter(({ value }) => value !== chosen.value)) {
    if (named?.region) throw disagreement('region', chosen, other);
    log.warn(`${other.origin} is ignored, because ${chosen.origin} gives the region ${chosen.value}`);
  }
  await checkRegion(chosen, sources);
  return { region: chosen.value, zone: config.zone, regionOrigin: chosen.origin };
}

async function locationFromMetadata({ profile, metadata }: Sources): Promise<Location> {
  const zone = await metadata.get('placement/availability-zone');
  const region = profile.regions.inZoneName.exec(zone)?.[0];
  if (!region)
    throw new Error(`instance metadata gave ${JSON.stringify(zone.slice(0, 40))}, which is no zone`);
  return { region, zone };
}

function regionOfZone({ value, origin }: Setting, { title, regions }: Profile): string {
  const region = regions.inZoneName.exec(value)?.[0];
  if (region) return region;
  throw new UserError(`${origin} is "${value}", but ${title} zones look like ${regions.exampleZone}.`);
}

/** The region becomes part of a host name, so a mistyped one would otherwise surface as a DNS failure. */
async function checkRegion({ value: region, origin }: Setting, sources: Sources): Promise<void> {
  const { profile, config, environment, log } = sources;
  if (profile.regions.known.includes(region)) return;
  if (sources.nodeInstances?.some((each) => each.region === region)) return;
  if (!/^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(region)) {
    throw new UserError(`${origin} must give a region made of lower-case letters, digits and "-".`);
  }

  const problem = `${origin} gives the region ${region}, which is not a known ${profile.title} region`;
  if (config.disableStrictZoneCheck) {
    log.warn(`${problem}. Using it, because DisableStrictZoneCheck is set`);
    return;
  }
  // With a complete cloud config, the metadata service must never be called.
  const isComplete =
    config.zone !== undefined && missingForDummySelf(profile, config, environment).length === 0;
  const here =
    isComplete || sources.named ? undefined : await locationFromMetadata(sources).catch(() => undefined);
  if (here?.region === region) return;
  throw new UserError(
    `${problem}${here ? `, and instance metadata says ${here.region}` : ''}. ` +
      'Correct it, or set DisableStrictZoneCheck = true in the cloud config.',
  );
}
