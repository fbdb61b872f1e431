import type { Logger } from 'pino';
import type { Connection } from '../calls/connection.ts';
import { CloudTransport } from '../calls/transport.ts';
import { type CloudConfig, loadCloudConfig } from '../config/cloud-config.ts';
import { Endpoints } from '../environment/endpoints.ts';
import { Environment, type Variables } from '../environment/environment.ts';
import { Metadata, metadataOptions } from '../environment/metadata.ts';
import { proxyChooser } from '../environment/proxy.ts';
import { resolveTls } from '../environment/tls.ts';
import type { ApiService, Profile } from '../profiles/profile.ts';
import { resolveCredentials, type Surroundings } from './credentials/resolve.ts';
import type { RotatingCredentials } from './credentials/rotating.ts';
import { environmentWith, type SecretStore } from './credentials/secret.ts';
import { type Location, resolveLocation } from './location.ts';
import { type NamedCluster, withNamedCluster } from './named-cluster.ts';
import { idsToLookUp, instancesNamedBy, type NodeClues } from './node-instances.ts';
import { missingForDummySelf } from './self.ts';

/** All that it takes to call the cloud. */
export interface Access extends Location, Connection {
  readonly profile: Profile;
  readonly config: CloudConfig;
  readonly environment: Environment;
  readonly metadata: Metadata;
  readonly keys: RotatingCredentials;
  readonly transport: CloudTransport;
  /** Set for a command that uses a kubeconfig: the Nodes' instances that may stand in for its own. */
  readonly nodeInstanceIds?: readonly string[];
  hasEndpoint(service: ApiService): boolean;
  /** The URL of the service, and the setting that would change it. */
  describeEndpoint(service: ApiService): string;
  /** For messages: the service's endpoint and credentials, and the settings that chose them. */
  describeRoute(service: ApiService): string;
}

export interface AccessOptions {
  readonly profile: Profile;
  readonly configFile?: string | undefined;
  readonly env: Variables;
  readonly secret?: SecretStore | undefined;
  /** For a command that runs outside the cluster. Instance metadata then says nothing about where that is. */
  readonly named?: NamedCluster;
  /** For a command that uses a kubeconfig. They say where the cluster is, ahead of instance metadata. */
  readonly nodes?: readonly NodeClues[] | undefined;
  readonly log: Logger;
}

/** The first step of start-up. It may call instance metadata and STS, and no other API. */
export async function resolveAccess({
  profile,
  configFile,
  env,
  secret,
  named,
  nodes,
  log,
}: AccessOptions): Promise<Access> {
  const { config: written, warnings } = await loadCloudConfig(configFile);
  for (const warning of warnings) log.warn(warning);

  const look = async (): Promise<Surroundings> =>
    secret ? environmentWith(secret, profile, env) : { environment: await Environment.load(profile, env) };
  const surroundings = await look();
  const { environment } = surroundings;
  const config = named ? withNamedCluster({ profile, config: written, environment }, named) : written;
  const missing = missingForDummySelf(profile, config, environment);
  if (!named && missing.length > 0 && (config.vpc ?? config.subnetId)) {
    log.warn(
      `VPC and SubnetID are ignored and the controller's own instance gives the network, because the ` +
        `cloud config lacks ${missing.join(' and ')}`,
    );
  }

  const metadata = new Metadata(metadataOptions(environment, config.overrides));
  const known = { profile, config, environment, metadata };
  const nodeInstances = nodes && instancesNamedBy(nodes, profile);
  const { region, zone, regionOrigin } = await resolveLocation({ ...known, log, named, nodeInstances });
  const endpoints = new Endpoints({ profile, region, overrides: config.overrides, environment, log });
  const transport = new CloudTransport(
    proxyChooser(environment),
    await resolveTls(profile, environment, log),
  );
  const keys = await resolveCredentials(
    { ...known, ...surroundings, region, endpoints, transport, log },
    look,
  );
  return {
    ...known,
    region,
    zone,
    regionOrigin,
    credentials: keys.provider,
    keys,
    transport,
    nodeInstanceIds: nodeInstances && idsToLookUp(nodeInstances, region),
    hasEndpoint: (service) => endpoints.has(service),
    endpoint: (service) => endpoints.resolve(service),
    describeEndpoint: (service) => endpoints.describe(service),
    describeRoute: (service) => `${endpoints.describe(service)}, with credentials from ${keys.origin}`,
  };
}
