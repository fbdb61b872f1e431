import type { ActionSet } from '../wire/action.ts';
import { createSecurityGroup, deleteSecurityGroup, describeSecurityGroups } from './groups.ts';
import { describeImages } from './images.ts';
import { describeInstanceTypes } from './instance-types.ts';
import { describeInstances, describeInstanceTopology, modifyInstanceAttribute } from './instances.ts';
import { describeNetworkInterfaces, modifyNetworkInterfaceAttribute } from './interfaces.ts';
import { associateAddress, runInstances, terminateInstances } from './machines.ts';
import { describeAddresses, describeAvailabilityZones, describeSubnets, describeVpcs } from './networks.ts';
import { createRoute, deleteRoute, describeRouteTables, replaceRoute } from './routes.ts';
import { authorizeSecurityGroupIngress, revokeSecurityGroupIngress } from './rules.ts';
import { createTags, deleteTags, describeTags } from './tags.ts';

/** EC2, and Outscale's FCU. */
export const compute: ActionSet = {
  version: '2016-11-15',
  namespace: 'http://ec2.amazonaws.com/doc/2016-11-15/',
  actions: {
    AssociateAddress: associateAddress,
    AuthorizeSecurityGroupIngress: authorizeSecurityGroupIngress,
    CreateRoute: createRoute,
    CreateSecurityGroup: createSecurityGroup,
    CreateTags: createTags,
    DeleteRoute: deleteRoute,
    DeleteSecurityGroup: deleteSecurityGroup,
    DeleteTags: deleteTags,
    DescribeAddresses: describeAddresses,
    DescribeAvailabilityZones: describeAvailabilityZones,
    DescribeImages: describeImages,
    DescribeInstances: describeInstances,
    DescribeInstanceTopology: describeInstanceTopology,
    DescribeInstanceTypes: describeInstanceTypes,
    DescribeNetworkInterfaces: describeNetworkInterfaces,
    DescribeRouteTables: describeRouteTables,
    DescribeSecurityGroups: describeSecurityGroups,
    DescribeSubnets: describeSubnets,
    DescribeTags: describeTags,
    DescribeVpcs: describeVpcs,
    ModifyInstanceAttribute: modifyInstanceAttribute,
    ModifyNetworkInterfaceAttribute: modifyNetworkInterfaceAttribute,
    ReplaceRoute: replaceRoute,
    RevokeSecurityGroupIngress: revokeSecurityGroupIngress,
    RunInstances: runInstances,
    TerminateInstances: terminateInstances,
  },
};
