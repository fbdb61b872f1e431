import { CloudError, ignoring } from '../../calls/cloud-error.ts';
import { fromWireTags, toWireTags } from '../../model/tags.ts';
import type { Profile } from '../../profiles/profile.ts';
import { type Implementation, type Implementations, NO_SUCH_NAME } from '../driver.ts';
import type { Input } from '../operations.ts';
import { nonEmpty } from '../wire.ts';
import { toGroup, toInstance, toRouteTable, toSubnet, toWireRule } from './compute-wire.ts';
import { dryRun, ignoringAbsence, readAll, readByFilter } from './requests.ts';
import { oapi, type SecurityGroup as WireGroup } from './types.ts';

const NO_VM = 'i-00000000';
const NO_VMS = { Filters: { VmIds: [NO_VM] } };
const NO_NET = { Filters: inNet('vpc-00000000') };
const NO_ROUTE = { RouteTableId: 'rtb-00000000', DestinationIpRange: '192.0.2.0/24' };
const NO_TAGS = dryRun({ ResourceIds: ['sg-00000000'], Tags: [{ Key: NO_SUCH_NAME, Value: '' }] });

export const COMPUTE: Implementations = {
  // A terminated VM has left its Net, so only a read by ID finds it.
  'read-instances': oapi(
    'ReadVms',
    (call, { vpcId }) => readAll(call, 'Vms', inNet(vpcId), toInstance),
    NO_VMS,
  ),
  'read-instances-by-id': oapi(
    'ReadVms',
    // One malformed ID would fail the whole read.
    (call, { ids }, { nodes }) =>
      readByFilter(
        ids.filter((id) => nodes.ownInstanceId.test(id)),
        (VmIds) => readAll(call, 'Vms', { VmIds }, toInstance),
      ),
    NO_VMS,
  ),
  'read-subnets': oapi(
    'ReadSubnets',
    (call, { vpcId }) => readAll(call, 'Subnets', inNet(vpcId), toSubnet),
    NO_NET,
  ),
  'read-subnets-by-id': oapi('ReadSubnets', (call, { ids }) =>
    readByFilter(ids, (SubnetIds) => readAll(call, 'Subnets', { SubnetIds }, toSubnet)),
  ),
  'read-route-tables': oapi(
    'ReadRouteTables',
    (call, { vpcId }) => readAll(call, 'RouteTables', inNet(vpcId), toRouteTable),
    NO_NET,
  ),
  'read-groups': oapi(
    'ReadSecurityGroups',
    (call, { vpcId }, { balancing }) =>
      readAll(call, 'SecurityGroups', inNet(vpcId), (group: WireGroup) =>
        nonEmpty(group.NetId) === vpcId ? [toGroup(group, balancing)] : [],
      ),
    NO_NET,
  ),
  'read-group-networks': oapi(
    'ReadSecurityGroups',
    (call) =>
      readAll(call, 'SecurityGroups', undefined, ({ NetId, Tags }: WireGroup) => [
        { vpcId: nonEmpty(NetId), tags: fromWireTags(Tags) },
      ]),
    NO_NET,
  ),

  'create-group': oapi('CreateSecurityGroup', async (call, { name, description, vpcId }) => {
    const { SecurityGroup } = await call({ SecurityGroupName: name, Description: description, NetId: vpcId });
    return { id: SecurityGroup?.SecurityGroupId };
  }),
  'delete-group': oapi('DeleteSecurityGroup', (call, { groupId }) =>
    call({ SecurityGroupId: groupId }).catch(ignoringAbsence),
  ),
  authorize: changeRules('CreateSecurityGroupRule'),
  revoke: changeRules('DeleteSecurityGroupRule'),
  'add-group-tags': oapi(
    'CreateTags',
    (call, { ids, tags }) => call({ ResourceIds: ids, Tags: toWireTags(tags) }),
    NO_TAGS,
  ),
  'remove-group-tags': oapi(
    'DeleteTags',
    (call, { ids, keys }) => call({ ResourceIds: ids, Tags: keys.map((Key) => ({ Key })) }),
    NO_TAGS,
  ),
  'add-instance-tags': changeVmTags('CreateTags'),
  'remove-instance-tags': changeVmTags('DeleteTags'),

  'create-route': oapi(
    'CreateRoute',
    (call, { tableId, destination, target: { instanceId, interfaceId } }) =>
      call({
        RouteTableId: tableId,
        DestinationIpRange: destination,
        ...(interfaceId === undefined ? { VmId: instanceId } : { NicId: interfaceId }),
      }),
    dryRun({ ...NO_ROUTE, VmId: NO_VM }),
  ),
  'delete-route': oapi(
    'DeleteRoute',
    // Which of the two codes means "no such route" is unconfirmed.
    (call, { tableId, destination }) =>
      call({ RouteTableId: tableId, DestinationIpRange: destination }).catch(ignoring('5045', '9053')),
    dryRun(NO_ROUTE),
  ),
  'disable-source-check': oapi(
    'UpdateVm',
    (call, { instanceId }) => call({ VmId: instanceId, IsSourceDestChecked: false }),
    dryRun({ VmId: NO_VM, IsSourceDestChecked: false }),
  ),
};

function changeRules(action: string): Implementation<Pick<Input<'authorize'>, 'groupId' | 'rules'>, unknown> {
  return oapi(action, (call, { groupId, rules }) =>
    call({ SecurityGroupId: groupId, Flow: 'Inbound', Rules: rules.map(toWireRule) }),
  );
}

function changeVmTags(action: string): Implementation<Input<'add-instance-tags'>, unknown> {
  return oapi(
    action,
    async (call, { ids, tags }, profile) =>
      call({ ResourceIds: wellFormed(ids, profile), Tags: toWireTags(tags) }),
    NO_TAGS,
  );
}

/** Refuses a malformed ID as the cloud would, without the call. */
function wellFormed(ids: readonly string[], { nodes }: Profile): readonly string[] {
  const malformed = ids.find((id) => !nodes.ownInstanceId.test(id));
  if (malformed === undefined) return ids;
  throw new CloudError(
    `${malformed} is not the ID of a VM. Correct the Node's providerID.`,
    'invalid',
    '4104',
  );
}

function inNet(netId: string | undefined): object | undefined {
  return netId === undefined ? undefined : { NetIds: [netId] };
}
