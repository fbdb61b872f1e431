// The parts of OAPI's replies that we read. Empty lists and unset fields may be left out.
import { implementing } from '../driver.ts';

type Tagged = { Tags?: { Key?: string; Value?: string }[] };

export interface Nic {
  NicId?: string;
  State?: string;
  LinkNic?: { DeviceNumber?: number };
  PrivateIps?: { PrivateIp?: string; IsPrimary?: boolean }[];
}

/** `UserData` is left out on purpose: it holds secrets. */
export interface Vm extends Tagged {
  VmId?: string;
  State?: string;
  VmType?: string;
  Placement?: { SubregionName?: string };
  NetId?: string;
  SubnetId?: string;
  PrivateIp?: string;
  PrivateDnsName?: string;
  PublicIp?: string;
  PublicDnsName?: string;
  IsSourceDestChecked?: boolean;
  ClientToken?: string;
  CreationDate?: string;
  SecurityGroups?: { SecurityGroupId?: string }[];
  Nics?: Nic[];
}

export interface Subnet extends Tagged {
  SubnetId?: string;
  NetId?: string;
  SubregionName?: string;
  IpRange?: string;
  AvailableIpsCount?: number;
}

export interface Rule {
  IpProtocol?: string;
  FromPortRange?: number;
  ToPortRange?: number;
  IpRanges?: string[];
  SecurityGroupsMembers?: { SecurityGroupId?: string; SecurityGroupName?: string; AccountId?: string }[];
}

export interface SecurityGroup extends Tagged {
  SecurityGroupId?: string;
  SecurityGroupName?: string;
  Description?: string;
  AccountId?: string;
  NetId?: string;
  InboundRules?: Rule[];
}

export interface Route {
  DestinationIpRange?: string;
  CreationMethod?: string;
  GatewayId?: string;
  VmId?: string;
  NicId?: string;
  NatServiceId?: string;
  NetPeeringId?: string;
  NetAccessPointId?: string;
}

export interface RouteTable extends Tagged {
  RouteTableId?: string;
  LinkRouteTables?: { Main?: boolean; SubnetId?: string }[];
  Routes?: Route[];
}

export interface PublicIp extends Tagged {
  PublicIpId?: string;
  PublicIp?: string;
  LinkPublicIpId?: string;
  VmId?: string;
}

export interface Image {
  ImageId?: string;
  ImageName?: string;
  CreationDate?: string;
  State?: string;
  RootDeviceName?: string;
}

export interface Listener {
  LoadBalancerPort?: number;
  LoadBalancerProtocol?: string;
  BackendPort?: number;
  BackendProtocol?: string;
  ServerCertificateId?: string;
  PolicyNames?: string[];
}

export interface HealthCheck {
  Protocol?: string;
  Port?: number;
  Path?: string;
  CheckInterval?: number;
  Timeout?: number;
  HealthyThreshold?: number;
  UnhealthyThreshold?: number;
}

export interface LoadBalancer extends Tagged {
  LoadBalancerName?: string;
  LoadBalancerType?: string;
  State?: string;
  DnsName?: string;
  PublicIp?: string;
  PrivateIp?: string;
  NetId?: string;
  Subnets?: string[];
  SubregionNames?: string[];
  SecurityGroups?: string[];
  Listeners?: Listener[];
  HealthCheck?: HealthCheck;
  BackendVmIds?: string[];
  ApplicationStickyCookiePolicies?: { PolicyName?: string }[];
  LoadBalancerStickyCookiePolicies?: { PolicyName?: string }[];
}

export type Page<Key extends string, Item> = { [List in Key]?: Item[] } & { NextPageToken?: string };

interface Replies {
  ReadVms: Page<'Vms', Vm>;
  ReadVmsHealth: {
    BackendVmHealth?: { VmId?: string; State?: string; StateReason?: string; Description?: string }[];
  };
  ReadSubnets: Page<'Subnets', Subnet>;
  ReadSecurityGroups: Page<'SecurityGroups', SecurityGroup>;
  ReadRouteTables: Page<'RouteTables', RouteTable>;
  ReadPublicIps: Page<'PublicIps', PublicIp>;
  ReadLoadBalancers: { LoadBalancers?: LoadBalancer[] };
  ReadImages: Page<'Images', Image>;
  CreateVms: { Vms?: Vm[] };
  CreateSecurityGroup: { SecurityGroup?: SecurityGroup };
  CreateLoadBalancer: { LoadBalancer?: LoadBalancer };
}

export type OapiCalls = { [Action in keyof Replies]: [object, Replies[Action]] } & Record<
  string,
  [object, object]
>;

export const oapi = implementing<OapiCalls>();
