// What a launch checks and makes, whichever API it came through.
import { createHash } from 'node:crypto';
import type { Account } from '../account.ts';
import { lookUp } from '../compute/lookup.ts';
import { isGone } from '../relations.ts';
import { addInstance } from '../seeding.ts';
import type { Image, Instance, State, Subnet, Tags } from '../state.ts';
import { refuse } from '../wire/action.ts';
import { boot } from './life-cycle.ts';
import { takePrivateIp } from './private-ips.ts';
import { findType } from './types.ts';

export interface Disk {
  device: string;
  sizeGiB?: number;
  type?: string;
  deleteOnTermination?: boolean;
}

export interface Launch {
  imageId: string;
  type: string;
  minCount: number;
  maxCount: number;
  subnetId?: string;
  zone?: string;
  groupIds: string[];
  disks: Disk[];
  tags: Tags;
  clientToken?: string;
  userDataBase64?: string;
  keyName?: string;
  instanceProfile?: string;
  requiresMetadataTokens?: boolean;
}

/** The refusals for which OAPI has a code of its own, and EC2 only a general one. */
export type LaunchCodes = Record<'unknownType' | 'tooLong' | 'otherNetwork' | 'repeatedToken', string>;

const BAD_VALUE = 'InvalidParameterValue';
const LONGEST_TOKEN = 64;

/** The instances as the reply shows them: new ones are pending, however soon they run. */
export function launchInstances(account: Account, launch: Launch, codes: LaunchCodes): Instance[] {
  checkTexts(account, launch, codes);
  if (launch.minCount > launch.maxCount) refuse(BAD_VALUE, 'The minimum count is above the maximum.');
  const { subnet, zone } = place(account, launch);
  const launchDigest = createHash('sha256').update(JSON.stringify(launch)).digest('hex');
  const earlier = launchedBefore(account, { clientToken: launch.clientToken, zone, launchDigest }, codes);
  if (earlier.length > 0) return earlier;

  const { image, type } = checkReferences(account, launch, codes);
  const groupIds = groupsOf(account.state, launch, subnet, codes);
  const rootVolume = rootVolumeOf(launch, image);
  const count = countThatFits(account, launch, subnet, `${zone} ${type}`);
  const { clientToken, imageId, keyName, instanceProfile, requiresMetadataTokens, userDataBase64 } = launch;
  const userData = userDataBase64 && Buffer.from(userDataBase64, 'base64').toString();
  return Array.from({ length: count }, () => {
    const instance = addInstance(account, {
      state: 'pending',
      type,
      zone,
      subnetId: subnet?.id,
      privateIp: takePrivateIp(account, subnet),
      groupIds: [...groupIds],
      rootVolume: { ...rootVolume },
      tags: { ...launch.tags },
      imageId,
      clientToken,
      launchDigest,
      keyName,
      instanceProfile,
      requiresMetadataTokens,
      userData,
      userDataBase64,
    });
    boot(account, instance);
    return { ...instance, state: 'pending' };
  });
}

export function defaultGroupIds(state: State, subnet: Subnet | undefined): string[] {
  const groups = [...state.groups.values()];
  return groups
    .filter(({ name, vpcId }) => name === 'default' && vpcId === subnet?.vpcId)
    .map(({ id }) => id);
}

function checkTexts({ dialect }: Account, launch: Launch, codes: LaunchCodes): void {
  const { clientToken = '', userDataBase64: encoded = '' } = launch;
  if (clientToken.length > LONGEST_TOKEN) {
    refuse(codes.tooLong, `The client token is longer than ${LONGEST_TOKEN} characters.`);
  }
  if (/\P{ASCII}/u.test(clientToken)) refuse(BAD_VALUE, 'The client token must be ASCII.');
  if (encoded.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(encoded)) {
    refuse('InvalidUserData.Malformed', 'Invalid BASE64 encoding of user data.');
  }
  const { bytes, of } = dialect.userDataLimit;
  const size = of === 'plain' ? Buffer.byteLength(encoded, 'base64') : encoded.length;
  if (size > bytes) refuse(codes.tooLong, `User data is limited to ${bytes} bytes.`);
}

function place(
  { state, dialect, region }: Account,
  { subnetId, zone }: Launch,
): { subnet?: Subnet; zone: string } {
  if (zone !== undefined && !state.zones.has(zone)) refuse(BAD_VALUE, `Invalid availability zone: [${zone}]`);
  if (subnetId === undefined) {
    if (!dialect.publicCloud) refuse('VPCIdNotSpecified', 'No default VPC for this user');
    return { zone: zone ?? `${region}a` };
  }
  const subnet = lookUp('subnet', state.subnets, subnetId);
  if (zone !== undefined && zone !== subnet.zone)
    refuse(BAD_VALUE, `The subnet ${subnetId} is not in ${zone}.`);
  return { subnet, zone: subnet.zone };
}

/** A token is remembered for as long as its instance is listed. */
function launchedBefore(
  { state, dialect, behaviour }: Account,
  { clientToken, zone, launchDigest }: Pick<Instance, 'clientToken' | 'zone' | 'launchDigest'>,
  codes: LaunchCodes,
): Instance[] {
  if (!clientToken || behaviour.repeatedToken === 'newInstance') return [];
  const earlier = [...state.instances.values()].filter(
    (each) => each.clientToken === clientToken && (!dialect.zonalClientTokens || each.zone === zone),
  );
  if (earlier.some((each) => each.launchDigest !== launchDigest)) {
    refuse(
      'IdempotentParameterMismatch',
      'Arguments on this idempotent request differ from those used before.',
    );
  }
  if (earlier.length > 0 && behaviour.repeatedToken === 'refused') {
    refuse(codes.repeatedToken, 'The client token has been used before.');
  }
  return earlier;
}

function checkReferences(
  { state, dialect }: Account,
  launch: Launch,
  codes: LaunchCodes,
): { image: Image; type: string } {
  const { keyName, instanceProfile } = launch;
  const image = lookUp('ami', state.images, launch.imageId);
  if (image.state !== 'available')
    refuse('InvalidAMIID.Unavailable', `The image ${image.id} is ${image.state}.`);
  const type =
    findType(dialect.name, launch.type) ??
    refuse(codes.unknownType, `Invalid value '${launch.type}' for InstanceType.`);
  if (type.architecture !== image.architecture) {
    refuse(BAD_VALUE, `The architecture of ${type.id} does not match the image's, '${image.architecture}'.`);
  }
  if (keyName !== undefined && !state.keyPairs.has(keyName)) {
    refuse('InvalidKeyPair.NotFound', `The key pair '${keyName}' does not exist`);
  }
  if (instanceProfile !== undefined && !state.instanceProfiles.has(instanceProfile)) {
    refuse(BAD_VALUE, `Value (${instanceProfile}) for parameter iamInstanceProfile is invalid.`);
  }
  return { image, type: type.id };
}

function groupsOf(
  state: State,
  { groupIds }: Launch,
  subnet: Subnet | undefined,
  codes: LaunchCodes,
): string[] {
  for (const id of groupIds) {
    if (lookUp('sg', state.groups, id).vpcId === subnet?.vpcId) continue;
    refuse(codes.otherNetwork, `Security group ${id} and the subnet belong to different networks.`);
  }
  return groupIds.length > 0 ? [...new Set(groupIds)] : defaultGroupIds(state, subnet);
}

/** A disk under any other name than the image's root device is one more volume, and leaves the root as it is. */
function rootVolumeOf({ disks }: Launch, image: Image): NonNullable<Instance['rootVolume']> {
  const invalid = (message: string) => refuse('InvalidBlockDeviceMapping', message);
  const root = disks.find(({ device }) => device === image.rootDevice);
  if (new Set(disks.map(({ device }) => device)).size < disks.length) invalid('A device is named twice.');
  if (disks.some((disk) => disk !== root && disk.sizeGiB === undefined))
    invalid('A new volume needs a size.');
  const { sizeGiB, deleteOnTermination = true } = root ?? {};
  if (sizeGiB === undefined) return { deleteOnTermination };
  if (sizeGiB < image.sizeGiB)
    invalid(`The root volume is smaller than its snapshot of ${image.sizeGiB} GiB.`);
  return { sizeGiB, deleteOnTermination };
}

function countThatFits(
  { state, quotas }: Account,
  launch: Launch,
  subnet: Subnet | undefined,
  offer: string,
): number {
  const allowed = quotas.instances - [...state.instances.values()].filter((each) => !isGone(each)).length;
  const addresses = subnet?.freeAddresses ?? Infinity;
  if (allowed < launch.minCount) {
    refuse(
      'InstanceLimitExceeded',
      `Your quota allows for ${Math.max(0, allowed)} more running instance(s).`,
    );
  }
  if (addresses < launch.minCount) {
    refuse('InsufficientFreeAddressesInSubnet', 'There are not enough free addresses in the subnet.');
  }
  if (state.soldOut.has(offer))
    refuse('InsufficientInstanceCapacity', `Insufficient capacity for ${offer}.`, 500);
  return Math.min(launch.maxCount, allowed, addresses);
}
