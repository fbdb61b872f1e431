import { CloudError, hasCode, ignoring, isCloudError, NOT_SERVED } from '../../calls/cloud-error.ts';
import { readInParts } from '../../calls/isolate.ts';
import type { BackendHealth, Balancer } from '../../model/resources.ts';
import { fromWireTags, toWireTags } from '../../model/tags.ts';
import { type Call, type Implementations, NO_SUCH_NAME } from '../driver.ts';
import type { Input } from '../operations.ts';
import { allPages, isInNetwork, NO_SUCH_BALANCER, toBackendHealth } from '../wire.ts';
import { elb, ELB_CALLS, type ElbCalls } from './elb-calls.ts';
import * as wire from './elb-wire.ts';
import { packHealthList, packInstanceLists, unpackIds } from './instance-lists.ts';
import { sdkDriver } from './sdk.ts';

const NO_BALANCERS = { LoadBalancerNames: [NO_SUCH_NAME] };

const READS: Implementations = {
  'read-balancers': elb(
    'DescribeLoadBalancers',
    async (call, { vpcId }) => ({
      listed: (await balancers(call)).map((resource) => ({
        resource,
        mayBeOurs: isInNetwork(resource, vpcId),
      })),
      hasTags: false,
      hasBackendPolicies: true,
    }),
    NO_BALANCERS,
  ),
  'read-balancer-policies': elb('DescribeLoadBalancers', balancers, NO_BALANCERS),
  'read-balancer-tags': elb(
    'DescribeTags',
    async (call, { ids }) => {
      // Outscale does not say how many names a call may hold.
      const described = await readInParts(
        ids,
        async (part) => (await call({ LoadBalancerNames: [...part] })).TagDescriptions ?? [],
        (error) => isCloudError(error, 'quota', 'invalid'),
      );
      return ids.map((name) =>
        fromWireTags(described.find(({ LoadBalancerName }) => LoadBalancerName === name)?.Tags),
      );
    },
    NO_BALANCERS,
  ),
  'read-backend-health': elb(
    'DescribeInstanceHealth',
    async (call, { name }) => {
      const { InstanceStates = [] } = await call({ LoadBalancerName: name });
      return InstanceStates.flatMap(({ InstanceId, State, Description }) => {
        const health = toBackendHealth(State, Description);
        return unpackIds(InstanceId).map((id): [string, BackendHealth] => [id, health]);
      });
    },
    { LoadBalancerName: NO_SUCH_NAME },
  ),
  'read-balancer-attributes': elb(
    'DescribeLoadBalancerAttributes',
    async (call, { name }) =>
      wire.fromWireAttributes((await call({ LoadBalancerName: name })).LoadBalancerAttributes),
    { LoadBalancerName: NO_SUCH_NAME },
  ),
};

const createPolicy = elb('CreateLoadBalancerPolicy', (call, { name, policy }: Input<'create-proxy-policy'>) =>
  call({
    LoadBalancerName: name,
    PolicyName: policy.name,
    PolicyTypeName: policy.type,
    PolicyAttributes: Object.entries(policy.attributes).map(([AttributeName, AttributeValue]) => ({
      AttributeName,
      AttributeValue,
    })),
  }).catch(ignoring('DuplicatePolicyName')),
);

const WRITES: Implementations = {
  'create-balancer': elb('CreateLoadBalancer', async (call, { spec }) => {
    const { DNSName } = await call({
      LoadBalancerName: spec.name,
      Listeners: spec.listeners.map(wire.toWireListener),
      Tags: toWireTags(spec.tags),
      ...(spec.scheme === 'internal' && { Scheme: spec.scheme }),
      ...(spec.subnetIds.length > 0
        ? { Subnets: [...spec.subnetIds], SecurityGroups: [...spec.groupIds] }
        : { AvailabilityZones: [...spec.zones] }),
    });
    return { dnsName: DNSName };
  }),
  'delete-balancer': elb('DeleteLoadBalancer', (call, { name }) =>
    call({ LoadBalancerName: name }).catch(ignoring(...NO_SUCH_BALANCER)),
  ),
  'add-balancer-tags': elb('AddTags', (call, { ids, tags }) =>
    call({ LoadBalancerNames: [...ids], Tags: toWireTags(tags) }),
  ),
  'remove-balancer-tags': elb('RemoveTags', (call, { ids, keys }) =>
    call({ LoadBalancerNames: [...ids], Tags: keys.map((Key) => ({ Key })) }),
  ),
  'add-listeners': elb('CreateLoadBalancerListeners', (call, { name, listeners }) =>
    call({ LoadBalancerName: name, Listeners: listeners.map(wire.toWireListener) }),
  ),
  'remove-listeners': elb('DeleteLoadBalancerListeners', (call, { name, ports }) =>
    call({ LoadBalancerName: name, LoadBalancerPorts: [...ports] }),
  ),
  'set-certificate': elb('SetLoadBalancerListenerSSLCertificate', (call, { name, port, certificate }) =>
    call({ LoadBalancerName: name, LoadBalancerPort: port, SSLCertificateId: certificate }),
  ),
  'create-proxy-policy': createPolicy,
  'create-tls-policy': createPolicy,
  'set-listener-policies': elb('SetLoadBalancerPoliciesOfListener', (call, { name, port, policyNames }) =>
    call({ LoadBalancerName: name, LoadBalancerPort: port, PolicyNames: [...policyNames] }),
  ),
  'set-backend-policies': elb(
    'SetLoadBalancerPoliciesForBackendServer',
    (call, { name, port, policyNames }) =>
      call({ LoadBalancerName: name, InstancePort: port, PolicyNames: [...policyNames] }),
  ),
  'set-health-check': elb('ConfigureHealthCheck', (call, { name, healthCheck }) =>
    call({ LoadBalancerName: name, HealthCheck: wire.toWireHealthCheck(healthCheck) }),
  ),
  'set-attributes': elb('ModifyLoadBalancerAttributes', (call, { name, attributes }) =>
    call({ LoadBalancerName: name, LoadBalancerAttributes: wire.toWireAttributes(attributes) }),
  ),
  'set-groups': elb('ApplySecurityGroupsToLoadBalancer', (call, { name, groupIds }) =>
    call({ LoadBalancerName: name, SecurityGroups: [...groupIds] }).catch((error: unknown) => {
      // Whether LBU has this call is unconfirmed.
      if (!hasCode(error, 'NotImplemented', 'InvalidAction', 'OperationNotSupported', 'UnsupportedOperation'))
        throw error;
      throw new CloudError(error.message, 'denied', NOT_SERVED, error.requestId);
    }),
  ),
  'attach-subnet': elb('AttachLoadBalancerToSubnets', (call, { name, subnetId }) =>
    call({ LoadBalancerName: name, Subnets: [subnetId] }),
  ),
  'detach-subnet': elb('DetachLoadBalancerFromSubnets', (call, { name, subnetId }) =>
    call({ LoadBalancerName: name, Subnets: [subnetId] }),
  ),
  register: elb('RegisterInstancesWithLoadBalancer', (call, { name, instanceIds }) =>
    call({ LoadBalancerName: name, Instances: instanceIds.map((InstanceId) => ({ InstanceId })) }),
  ),
  deregister: elb('DeregisterInstancesFromLoadBalancer', (call, { name, instanceIds }) =>
    call({ LoadBalancerName: name, Instances: instanceIds.map((InstanceId) => ({ InstanceId })) }),
  ),
};

function balancers(call: Call<ElbCalls, 'DescribeLoadBalancers'>): Promise<Balancer[]> {
  return allPages(async (Marker) => {
    const { LoadBalancerDescriptions = [], NextMarker } = await call({ Marker });
    return [LoadBalancerDescriptions.map(wire.fromWireBalancer), NextMarker];
  });
}

/** Classic ELB, or LBU on Outscale. Neither has a dry run. */
export const elbDriver = sdkDriver('elb', ELB_CALLS, { ...READS, ...WRITES }, (xml) =>
  packInstanceLists(packHealthList(xml)),
);
