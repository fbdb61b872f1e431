import type { ProtocolEnum } from '@aws-sdk/client-elastic-load-balancing-v2';
import { ignoring } from '../../calls/cloud-error.ts';
import { toWireTags } from '../../model/tags.ts';
import type { Implementations } from '../driver.ts';
import { NO_SUCH_BALANCER } from '../wire.ts';
import { elbv2, ELBV2_CALLS } from './elbv2-calls.ts';
import { ELBV2_READS } from './elbv2-reads.ts';
import { toWireHealthCheck, toWireListener, toWireMapping } from './elbv2-wire.ts';
import { packHealthList } from './instance-lists.ts';
import { sdkDriver } from './sdk.ts';

const WRITES: Implementations = {
  'create-network-balancer': elbv2('CreateLoadBalancer', async (call, { spec }) => {
    const { LoadBalancers: [made] = [] } = await call({
      Name: spec.name,
      Type: 'network',
      Scheme: spec.scheme,
      IpAddressType: spec.dualStack ? 'dualstack' : 'ipv4',
      SubnetMappings: spec.mappings.map(toWireMapping),
      SecurityGroups: spec.groupIds.length > 0 ? [...spec.groupIds] : undefined,
      Tags: toWireTags(spec.tags),
    });
    return {
      id: made?.LoadBalancerArn,
      dnsName: made?.DNSName,
      isProvisioning: made?.State?.Code === 'provisioning',
    };
  }),
  'delete-network-balancer': elbv2('DeleteLoadBalancer', (call, { balancer }) =>
    call({ LoadBalancerArn: balancer.arn }).catch(ignoring(...NO_SUCH_BALANCER)),
  ),
  'add-network-tags': elbv2('AddTags', (call, { ids, tags }) =>
    call({ ResourceArns: [...ids], Tags: toWireTags(tags) }),
  ),
  'remove-network-tags': elbv2('RemoveTags', (call, { ids, keys }) =>
    call({ ResourceArns: [...ids], TagKeys: [...keys] }),
  ),
  'set-network-groups': elbv2('SetSecurityGroups', (call, { balancer, groupIds }) =>
    call({ LoadBalancerArn: balancer.arn, SecurityGroups: [...groupIds] }),
  ),
  'set-subnets': elbv2('SetSubnets', (call, { balancer, mappings }) =>
    call({ LoadBalancerArn: balancer.arn, SubnetMappings: mappings.map(toWireMapping) }),
  ),
  'set-dual-stack': elbv2('SetIpAddressType', (call, { balancer, dualStack }) =>
    call({ LoadBalancerArn: balancer.arn, IpAddressType: dualStack ? 'dualstack' : 'ipv4' }),
  ),
  'set-network-attributes': elbv2('ModifyLoadBalancerAttributes', (call, { balancer, attributes }) =>
    call({ LoadBalancerArn: balancer.arn, Attributes: toWireTags(attributes) }),
  ),
  'create-network-listener': elbv2('CreateListener', async (call, { balancer, listener, tags }) => {
    const { Listeners: [made] = [] } = await call({
      LoadBalancerArn: balancer.arn,
      Tags: tags?.size ? toWireTags(tags) : undefined,
      ...toWireListener(listener),
    });
    return { id: made?.ListenerArn };
  }),
  'change-network-listener': elbv2('ModifyListener', (call, { listenerArn, listener }) =>
    call({ ListenerArn: listenerArn, ...toWireListener(listener) }),
  ),
  'remove-network-listener': elbv2('DeleteListener', (call, { listenerArn }) =>
    call({ ListenerArn: listenerArn }).catch(ignoring('ListenerNotFound')),
  ),
  'add-listener-certificate': elbv2('AddListenerCertificates', (call, { listenerArn, certificate }) =>
    call({ ListenerArn: listenerArn, Certificates: [{ CertificateArn: certificate }] }),
  ),
  'remove-listener-certificate': elbv2('RemoveListenerCertificates', (call, { listenerArn, certificate }) =>
    call({ ListenerArn: listenerArn, Certificates: [{ CertificateArn: certificate }] }),
  ),
  'create-target-group': elbv2('CreateTargetGroup', async (call, { spec, vpcId }) => {
    const { TargetGroups: [made] = [] } = await call({
      Name: spec.name,
      Protocol: spec.protocol as ProtocolEnum,
      Port: spec.port,
      TargetType: 'instance',
      VpcId: vpcId,
      Tags: toWireTags(spec.tags),
      ...toWireHealthCheck(spec.healthCheck),
    });
    return { id: made?.TargetGroupArn };
  }),
  'delete-target-group': elbv2('DeleteTargetGroup', (call, { group }) =>
    call({ TargetGroupArn: group.arn }).catch(ignoring('TargetGroupNotFound')),
  ),
  'set-target-health-check': elbv2('ModifyTargetGroup', (call, { group, healthCheck }) =>
    call({
      TargetGroupArn: group.arn,
      ...toWireHealthCheck(healthCheck),
      // A new group gets these by default, but a change from TCP is refused without them.
      Matcher: healthCheck.protocol === 'TCP' ? undefined : { HttpCode: '200-399' },
    }),
  ),
  'set-target-attributes': elbv2('ModifyTargetGroupAttributes', (call, { group, attributes }) =>
    call({ TargetGroupArn: group.arn, Attributes: toWireTags(attributes) }),
  ),
  'register-targets': elbv2('RegisterTargets', (call, { group, instanceIds }) =>
    call({ TargetGroupArn: group.arn, Targets: instanceIds.map((Id) => ({ Id })) }),
  ),
  'deregister-targets': elbv2('DeregisterTargets', (call, { group, instanceIds }) =>
    call({ TargetGroupArn: group.arn, Targets: instanceIds.map((Id) => ({ Id })) }),
  ),
};

export const elbv2Driver = sdkDriver('elbv2', ELBV2_CALLS, { ...ELBV2_READS, ...WRITES }, packHealthList);
