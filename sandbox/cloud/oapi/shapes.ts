// The fields that each request may have. Unlike FCU and LBU, OAPI refuses any other, and any of a wrong type.
import { refuse } from '../wire/action.ts';

/** `filters` is an object whose names the action checks. */
export type Shape = 'string' | 'integer' | 'boolean' | 'filters' | readonly [Shape] | Fields;

export interface Fields {
  readonly [name: string]: Shape;
}

export const STRINGS: Shape = ['string'];
export const TAGS: Shape = [{ Key: 'string', Value: 'string' }];
export const PAGED_READ: Fields = { Filters: 'filters', ResultsPerPage: 'integer', NextPageToken: 'string' };

export const LISTENERS: Shape = [
  {
    LoadBalancerPort: 'integer',
    LoadBalancerProtocol: 'string',
    BackendPort: 'integer',
    BackendProtocol: 'string',
    ServerCertificateId: 'string',
  },
];

export const NEW_BALANCER: Fields = {
  LoadBalancerName: 'string',
  LoadBalancerType: 'string',
  Listeners: LISTENERS,
  Subnets: STRINGS,
  SubregionNames: STRINGS,
  SecurityGroups: STRINGS,
  PublicIp: 'string',
  Tags: TAGS,
};

export const BALANCER_UPDATE: Fields = {
  LoadBalancerName: 'string',
  LoadBalancerPort: 'integer',
  ServerCertificateId: 'string',
  PublicIp: 'string',
  SecurityGroups: STRINGS,
  HealthCheck: {
    Protocol: 'string',
    Port: 'integer',
    Path: 'string',
    CheckInterval: 'integer',
    Timeout: 'integer',
    HealthyThreshold: 'integer',
    UnhealthyThreshold: 'integer',
  },
  AccessLog: {
    IsEnabled: 'boolean',
    OsuBucketName: 'string',
    OsuBucketPrefix: 'string',
    PublicationInterval: 'integer',
  },
};

export const NEW_VMS: Fields = {
  ImageId: 'string',
  VmType: 'string',
  SubnetId: 'string',
  SecurityGroupIds: STRINGS,
  KeypairName: 'string',
  UserData: 'string',
  ClientToken: 'string',
  MinVmsCount: 'integer',
  MaxVmsCount: 'integer',
  Placement: { SubregionName: 'string', Tenancy: 'string' },
  BlockDeviceMappings: [
    {
      DeviceName: 'string',
      Bsu: { VolumeSize: 'integer', VolumeType: 'string', Iops: 'integer', DeleteOnVmDeletion: 'boolean' },
    },
  ],
};

export const BACKENDS: Fields = { LoadBalancerName: 'string', BackendVmIds: STRINGS };

const TRAFFIC: Fields = { IpProtocol: 'string', FromPortRange: 'integer', ToPortRange: 'integer' };

export const RULES: Fields = {
  SecurityGroupId: 'string',
  Flow: 'string',
  ...TRAFFIC,
  IpRange: 'string',
  Rules: [
    {
      ...TRAFFIC,
      IpRanges: STRINGS,
      SecurityGroupsMembers: [
        { AccountId: 'string', SecurityGroupId: 'string', SecurityGroupName: 'string' },
      ],
    },
  ],
};

export const ROUTE: Fields = { RouteTableId: 'string', DestinationIpRange: 'string' };

export const TARGETED_ROUTE: Fields = {
  ...ROUTE,
  VmId: 'string',
  NicId: 'string',
  GatewayId: 'string',
  NatServiceId: 'string',
};

export function validateShape(value: unknown, shape: Shape, path = ''): void {
  const mistyped = () => refuse('4047', `The value of ${path.slice(1)} has the wrong type.`);
  const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
  if (typeof shape === 'string') {
    const fits = {
      string: typeof value === 'string',
      integer: Number.isInteger(value),
      boolean: typeof value === 'boolean',
      filters: isObject,
    };
    if (!fits[shape]) mistyped();
  } else if (isList(shape)) {
    for (const member of Array.isArray(value) ? value : mistyped()) validateShape(member, shape[0], path);
  } else {
    for (const [name, member] of Object.entries(isObject ? value : mistyped())) {
      const known = Object.hasOwn(shape, name) ? shape[name] : undefined;
      const at = `${path}.${name}`;
      validateShape(member, known ?? refuse('3001', `The parameter ${at.slice(1)} is not known.`), at);
    }
  }
}

function isList(shape: Shape): shape is readonly [Shape] {
  return Array.isArray(shape);
}
