// Cloud resources as the controllers see them: plain data, and only the fields they use.

export type Tags = ReadonlyMap<string, string>;

export interface NetworkInterface {
  readonly id: string;
  readonly deviceIndex: number;
  /** The primary address comes first. */
  readonly ipv4: readonly string[];
  readonly ipv6: readonly string[];
}

export interface Instance {
  readonly id: string;
  /** As the cloud spells it: pending, running, stopping, stopped, shutting-down, terminated, quarantine. */
  readonly state: string;
  readonly type: string;
  readonly zone: string;
  readonly vpcId?: string;
  readonly subnetId?: string;
  readonly privateIp?: string;
  readonly publicIp?: string;
  readonly privateDnsName?: string;
  readonly publicDnsName?: string;
  /** Those in use, by device index. */
  readonly interfaces: readonly NetworkInterface[];
  readonly groupIds: readonly string[];
  readonly sourceDestCheck: boolean;
  readonly tags: Tags;
}

export interface Subnet {
  readonly id: string;
  readonly vpcId: string;
  readonly zone: string;
  readonly cidr: string;
  readonly freeAddresses?: number;
  readonly tags: Tags;
}
