// No write has a probe: FCU ignores parameters that it does not know, so it might carry out a dry run.
import type { DeleteRouteRequest } from '@aws-sdk/client-ec2';
import { ignoring } from '../../calls/cloud-error.ts';
import { toWireTags } from '../../model/tags.ts';
import type { Implementations } from '../driver.ts';
import type { Input } from '../operations.ts';
import { ec2, EC2_CALLS } from './ec2-calls.ts';
import { EC2_READS } from './ec2-reads.ts';
import { toPermission } from './permissions.ts';
import { sdkDriver } from './sdk.ts';

const SOURCE_CHECK_OFF = { SourceDestCheck: { Value: false } };

const addTags = ec2('CreateTags', (call, { ids, tags }: Input<'add-group-tags'>) =>
  call({ Resources: [...ids], Tags: toWireTags(tags) }),
);

const WRITES: Implementations = {
  'create-group': ec2('CreateSecurityGroup', async (call, { name, description, tags, vpcId }) => {
    const { GroupId } = await call({
      GroupName: name,
      Description: description,
      VpcId: vpcId,
      TagSpecifications:
        tags.size > 0 ? [{ ResourceType: 'security-group', Tags: toWireTags(tags) }] : undefined,
    });
    return { id: GroupId };
  }),
  'delete-group': ec2('DeleteSecurityGroup', (call, { groupId }) =>
    call({ GroupId: groupId }).catch(ignoring('InvalidGroup.NotFound')),
  ),
  authorize: ec2('AuthorizeSecurityGroupIngress', (call, { groupId, rules }) => {
    const sent = call({ GroupId: groupId, IpPermissions: rules.map(toPermission) });
    return rules.length === 1 ? sent.catch(ignoring('InvalidPermission.Duplicate')) : sent;
  }),
  revoke: ec2('RevokeSecurityGroupIngress', (call, { groupId, rules }) => {
    const sent = call({ GroupId: groupId, IpPermissions: rules.map(toPermission) });
    return rules.length === 1 ? sent.catch(ignoring('InvalidPermission.NotFound')) : sent;
  }),
  'add-group-tags': addTags,
  'add-instance-tags': addTags,
  'remove-group-tags': ec2('DeleteTags', (call, { ids, keys }) =>
    call({ Resources: [...ids], Tags: keys.map((Key) => ({ Key })) }),
  ),
  'remove-instance-tags': ec2('DeleteTags', (call, { ids, tags }) =>
    call({ Resources: [...ids], Tags: toWireTags(tags) }),
  ),
  'create-route': ec2('CreateRoute', (call, { target: { instanceId, interfaceId }, ...route }) =>
    call({
      ...routeKey(route),
      ...(interfaceId === undefined ? { InstanceId: instanceId } : { NetworkInterfaceId: interfaceId }),
    }),
  ),
  'delete-route': ec2('DeleteRoute', (call, route) =>
    call(routeKey(route)).catch(ignoring('InvalidRoute.NotFound')),
  ),
  'disable-source-check': ec2('ModifyInstanceAttribute', (call, { instanceId }) =>
    call({ InstanceId: instanceId, ...SOURCE_CHECK_OFF }),
  ),
  'disable-interface-source-check': ec2('ModifyNetworkInterfaceAttribute', (call, { interfaceId }) =>
    call({ NetworkInterfaceId: interfaceId, ...SOURCE_CHECK_OFF }),
  ),
};

function routeKey({ tableId: RouteTableId, destination }: Input<'delete-route'>): DeleteRouteRequest {
  return destination.includes(':')
    ? { RouteTableId, DestinationIpv6CidrBlock: destination }
    : { RouteTableId, DestinationCidrBlock: destination };
}

/** EC2, or FCU on Outscale. */
export const ec2Driver = sdkDriver('ec2', EC2_CALLS, { ...EC2_READS, ...WRITES });
