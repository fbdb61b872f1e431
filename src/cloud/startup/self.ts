import { messageOf, UserError } from '../../base/errors.ts';
import { CloudError } from '../calls/cloud-error.ts';
import type { CloudConfig } from '../config/cloud-config.ts';
import type { Environment } from '../environment/environment.ts';
import type { Cluster } from '../identity/cluster.ts';
import type { Instance, Subnet } from '../model/resources.ts';
import type { Profile } from '../profiles/profile.ts';
import type { Access } from './access.ts';
import { configuredClusterId, identifyCluster } from './cluster-identity.ts';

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
  instance(id: string): Promise<Instance | undefined>;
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
  const instance = await describeOwnInstance(access, lookup, alternative);
  const { id, privateDnsName, vpcId, subnetId, tags } = instance;
  const cluster = await identifyCluster(access, {
    id,
    tags,
    subnet: async () =>
      subnetId ? lookup.subnet(subnetId).catch(explainFailure(access, subnetId)) : undefined,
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
    throw new UserError(
      `Cannot tell which instance this is: ${messageOf(error)}. Make metadata reachable, or ${alternative}.`,
    );
  }
  const instance = await lookup.instance(id).catch(explainFailure(access, id));
  if (instance) return instance;
  throw new UserError(
    `This is instance ${id}, but the credentials do not see it in the ${profile.title} region ${region}. ` +
      `Check --cloud-provider, the region and the account of the credentials, or ${alternative}.`,
  );
}

/** These are the first cloud calls, so a wrong key or endpoint shows here. */
function explainFailure(access: Access, id: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof CloudError)) throw error;
    throw new UserError(
      `Cannot look up ${id}, where the controller runs. ${error.message} ` +
        `The call went to ${access.describeRoute(error.message.startsWith('api:') ? 'oapi' : 'compute')}.`,
    );
  };
}
