import type { BalancingProfile } from './balancing.ts';
import type { CallProfile } from './calls.ts';
import type { MachineProfile } from './machines.ts';
import type { NodeProfile } from './nodes.ts';
import type { RightsProfile } from './rights.ts';

export const PROVIDER_NAMES = ['osc', 'aws'] as const;
export type ProviderName = (typeof PROVIDER_NAMES)[number];

/** Everything in which the clouds differ. Code asks the profile and never tests its name. */
export interface Profile {
  /** As `--cloud-provider` spells it. */
  readonly name: ProviderName;
  readonly title: string;
  readonly regions: RegionProfile;
  readonly endpoints: EndpointProfile;
  readonly credentials: CredentialProfile;
  readonly clusterTags: ClusterTagProfile;
  /** The file in which the cloud's own tools keep what the environment does not say. */
  readonly accountFile?: AccountFileProfile;
  readonly nodes: NodeProfile;
  readonly machines: MachineProfile;
  readonly balancing: BalancingProfile;
  readonly calls: CallProfile;
  readonly rights: RightsProfile;
}

export interface RegionProfile {
  readonly known: readonly string[];
  /** Matches the part of a zone's name that names its region. */
  readonly inZoneName: RegExp;
  readonly exampleZone: string;
  /** Names the region when the cloud config does not. */
  readonly variable?: string;
}

/** The APIs that controllers call. */
export type ApiService = 'compute' | 'loadBalancing' | 'networkLoadBalancing' | 'oapi';

/** Those, and the APIs for assuming roles (STS) and managing users (IAM, EIM). */
export type CloudService = ApiService | 'roles' | 'users';

export interface ServiceProfile {
  readonly title: string;
  readonly signingName: string;
  /** With `{region}` in it. Where there is none, the AWS SDK's endpoint rules give the URL. */
  readonly publicUrl?: string;
  /** What the URL ends in, whether or not the operator wrote it. */
  readonly basePath?: string;
  /** Environment variables that override the URL. The first one set wins. */
  readonly variables: readonly string[];
}

export interface EndpointProfile {
  readonly services: Readonly<Partial<Record<CloudService, ServiceProfile>>>;
  /** Whether one service may use its public endpoint while another is pointed somewhere private. */
  readonly mixesPublicAndPrivate: boolean;
  /** Gives the scheme of an endpoint that is written without one. */
  readonly schemeVariable?: string;
}

export interface KeyVariables {
  readonly accessKey: string;
  readonly secretKey: string;
  readonly sessionToken?: string;
}

export interface CredentialProfile {
  /** In order of preference. */
  readonly keyVariables: readonly [KeyVariables, ...KeyVariables[]];
  /** Whether the cloud hands out temporary credentials: STS, container and instance roles. */
  readonly hasRoles: boolean;
}

export interface ClusterTagProfile {
  /** Followed by the cluster ID, this is the key of the cluster tag. */
  readonly prefix: string;
  /** The key of the older tag, whose value is the cluster ID. */
  readonly legacyKey: string;
  readonly legacyKeyVariable?: string;
  /** If false, the key is too generic to trust: it can supply a cluster ID, but does not prove membership. */
  readonly legacyMarksMembership: boolean;
  readonly idVariable?: string;
  /** Matches the part that all IDs of one cluster share, on a cloud where a cluster can have several. */
  readonly sharedIdPart?: RegExp;
  /** Whether the tags of the controller's own subnet tell which cluster it is in. */
  readonly readsOwnSubnet: boolean;
}

export interface AccountFileProfile {
  readonly pathInHome: string;
  readonly pathVariable: string;
  /** Picks one of the file's named profiles. */
  readonly nameVariable: string;
  /** For each environment variable, the dotted path of the field that stands in for it. */
  readonly fields: Readonly<Record<string, string>>;
}

/** Which of Outscale's APIs to call where both can do the job. */
export const API_PREFERENCES = ['auto', 'oapi', 'fcu-lbu'] as const;
export type ApiPreference = (typeof API_PREFERENCES)[number];
