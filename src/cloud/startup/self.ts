import { messageOf, UserError } from '../../base/errors.ts';
import { CloudError } from '../calls/cloud-error.ts';
import type { CloudConfig } from '../config/cloud-config.ts';
import type { Environment } from '../environment/environment.ts';
import { type Cluster, clusterIdsIn } from '../identity/cluster.ts';
import type { Instance, Subnet } from '../model/resources.ts';
import type { Profile } from '../profiles/profile.ts';
import type { Access } from './access.ts';
import { configuredClusterId, identifyCluster } from './cluster-identity.ts';
import { chooseInstance } from './node-instances.ts';

const DUMMY_SELF = 'master-dummy';

/** The instance that the controller runs on, or a stand-in when the cloud config names the network. */
export interface Self {
  readonly id: string;
  readonly name: string;
  readonly zone?: string;
  /** Undefined for an Outscale VM outside a Net. */
  readonly vpcId?: string;
  readonly subnetId?: string;
}

export interface SelfLookup {
  instances(ids: readonly string[]): Promise<readonly Instance[]>;
  subnet(id: string): Promise<Subnet | undefined>;
}

/** The second step of start-up: which network and cluster this controller serves. */
export async function discoverSelf(
  access: Access,
  lookup: SelfLookup,
): Promise<{ self: Self; cluster: Cluster }> {
  const { profile, config, environment, zone } = access;
  const missing = missingForDummySelf(profile, config, environment);
  if (missing.length === 0) {
    const self = { id: DUMMY_SELF, name: DUMMY_SELF, zone, vpcId: config.vpc, subnetId: config.subnetId };
    return { self, cluster: await identifyCluster(access, undefined) };
  }

  const alternative = `set ${missing.join(' and ')} in the cloud config, so that no instance is looked up`;
  const instance = await findInstance(access, lookup, alternative);
  const { id, privateDnsName, vpcId, subnetId, tags } = instance;
  const cluster = await identifyCluster(access, {
    id,
    tags,
    subnet: async () =>
      subnetId
        ? lookup.subnet(subnetId).catch(explainFailure(access, `${subnetId}, where the controller runs`))
        : undefined,
  });
  return { self: { id, name: privateDnsName || id, zone: instance.zone, vpcId, subnetId }, cluster };
}

/** The keys that the cloud config still needs before the controller can ignore where it runs. */
export function missingForDummySelf(
  profile: Profile,
  config: CloudConfig,
  environment: Environment,
): string[] {
  const needed = {
    VPC: config.vpc,
    SubnetID: config.subnetId ?? config.roleArn,
    KubernetesClusterID: configuredClusterId({ profile, config, environment }),
  };
  return Object.entries(needed).flatMap(([key, value]) => (value ? [] : [key]));
}

/** A Node's instance comes first where Nodes are given, unless nothing says which cluster it is in. */
async function findInstance(access: Access, lookup: SelfLookup, alternative: string): Promise<Instance> {
  const { nodeInstanceIds: ids = [], profile } = access;
  const found =
    ids.length > 0 ? await lookup.instances(ids).catch(explainFailure(access, "the Nodes' instances")) : [];
  const ofNode = chooseInstance(ids, found, profile);
  if (!ofNode) return describeOwnInstance(access, lookup, alternative);
  if (configuredClusterId(access) || clusterIdsIn(ofNode.tags, profile.clusterTags).length > 0) return ofNode;
  return describeOwnInstance(access, lookup, alternative).catch(() => ofNode);
}

async function describeOwnInstance(
  access: Access,
  lookup: SelfLookup,
  alternative: string,
): Promise<Instance> {
  const { metadata, profile, region } = access;
  let id: string;
  try {
    id = await metadata.get('instance-id');
    if (!/^i-[\w-]+$/.test(id)) throw new Error('instance metadata gave something that is no instance ID');
  } catch (error) {
    if (access.nodeInstanceIds) throw noNodeInstance(access, alternative);
    throw new UserError(
      `Cannot tell which instance this is: ${messageOf(error)}. Make metadata reachable, or ${alternative}.`,
    );
  }
  const [instance] = await lookup
    .instances([id])
    .catch(explainFailure(access, `${id}, where the controller runs`));
  if (instance) return instance;
  throw new UserError(
    `This is instance ${id}, but the credentials do not see it in the ${profile.title} region ${region}. ` +
      `Check --cloud-provider, the region and the account of the credentials, or ${alternative}.`,
  );
}

function noNodeInstance(
  { nodeInstanceIds: ids = [], profile, region, regionOrigin, keys }: Access,
  alternative: string,
): UserError {
  const cause =
    ids.length > 0
      ? `the credentials from ${keys.origin} see none of the Nodes' instances, such as ${ids[0]}, in ${region}`
      : `no Node has a providerID in the ${profile.title} region ${region}${regionOrigin ? `, which is set by ${regionOrigin}` : ''}`;
  return new UserError(
    `Cannot tell which cluster this is: ${cause}. Check the context, --cloud-provider, the region and the account, or ${alternative}.`,
  );
}

/** These are the first cloud calls, so a wrong key or endpoint shows here. */
function explainFailure(access: Access, what: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof CloudError)) throw error;
    throw new UserError(
      `Cannot look up ${what}. ${error.message} ` +
        `The call went to ${access.describeRoute(error.message.startsWith('api:') ? 'oapi' : 'compute')}.`,
    );
  };
}
