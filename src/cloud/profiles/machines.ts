/** How a cloud launches instances for node pools. */
export interface MachineProfile {
  readonly tagsAtLaunch: boolean;
  readonly hasMetadataTokens: boolean;
  readonly hasInstanceProfiles: boolean;
  /** Whether a read of images takes `self` for an owner. */
  readonly knowsOwnerSelf: boolean;
  /** Before it is encoded. */
  readonly maxUserDataBytes: number;
  /** Its value names the pool that a public IP is in. */
  readonly ipPoolTag: string;
  /** Marks the workers' security group. */
  readonly workerGroupTag?: string;
  /** Captures the cores and the GiB in a type's name. Without it, the cloud is asked. */
  readonly sizeInTypeName?: RegExp;
}

export const awsMachines: MachineProfile = {
  tagsAtLaunch: true,
  hasMetadataTokens: true,
  hasInstanceProfiles: true,
  knowsOwnerSelf: true,
  maxUserDataBytes: 16 * 1024,
  ipPoolTag: 'outrigger.ccm/ip-pool',
};

export const outscaleMachines: MachineProfile = {
  tagsAtLaunch: false,
  hasMetadataTokens: false,
  hasInstanceProfiles: false,
  knowsOwnerSelf: false,
  // 500 KiB once encoded.
  maxUserDataBytes: 375 * 1024,
  ipPoolTag: 'OscK8sIPPool',
  workerGroupTag: 'OscK8sRole/worker',
  sizeInTypeName: /^tinav\d+\.c(\d+)r(\d+)(?:p\d)?$/,
};
