import type { BackendHealth } from '../../model/resources.ts';
import { fromWireTags } from '../../model/tags.ts';
import { type Implementations, NO_SUCH_NAME } from '../driver.ts';
import { allPages } from '../wire.ts';
import { elbv2 } from './elbv2-calls.ts';
import { fromWireListener, fromWireNetworkBalancer, fromWireTargetGroup } from './elbv2-wire.ts';
import { unpackIds } from './instance-lists.ts';

const NO_TARGET_GROUP = `arn:aws:elasticloadbalancing:us-east-1:000000000000:targetgroup/${NO_SUCH_NAME}/0000000000000000`;
const NO_LISTENER = `arn:aws:elasticloadbalancing:us-east-1:000000000000:listener/net/${NO_SUCH_NAME}/0000000000000000/0000000000000000`;

export const ELBV2_READS: Implementations = {
  'read-network-balancers': elbv2('DescribeLoadBalancers', (call, { vpcId }) =>
    allPages(async (Marker) => {
      const { LoadBalancers = [], NextMarker } = await call({ Marker });
      const page = LoadBalancers.map((wire) => ({
        resource: fromWireNetworkBalancer(wire),
        mayBeOurs: wire.VpcId === vpcId && wire.Type === 'network',
      }));
      return [page, NextMarker];
    }),
  ),
  'read-target-groups': elbv2(
    'DescribeTargetGroups',
    (call, { vpcId }) =>
      allPages(async (Marker) => {
        const { TargetGroups = [], NextMarker } = await call({ Marker });
        const page = TargetGroups.map((wire) => ({
          resource: fromWireTargetGroup(wire),
          mayBeOurs:
            wire.VpcId === vpcId && wire.TargetType === 'instance' && !wire.Protocol?.startsWith('HTTP'),
        }));
        return [page, NextMarker];
      }),
    { Names: [NO_SUCH_NAME] },
  ),
  'read-network-tags': elbv2(
    'DescribeTags',
    async (call, { ids }) => {
      const { TagDescriptions = [] } = await call({ ResourceArns: [...ids] });
      return ids.map((arn) =>
        fromWireTags(TagDescriptions.find(({ ResourceArn }) => ResourceArn === arn)?.Tags),
      );
    },
    { ResourceArns: [NO_TARGET_GROUP] },
  ),
  'read-network-listeners': elbv2('DescribeListeners', (call, { arn }) =>
    allPages(async (Marker) => {
      const { Listeners = [], NextMarker } = await call({ LoadBalancerArn: arn, Marker });
      return [Listeners.map(fromWireListener), NextMarker];
    }),
  ),
  'read-listener-certificates': elbv2(
    'DescribeListenerCertificates',
    (call, { arn }) =>
      allPages(async (Marker) => {
        const { Certificates = [], NextMarker } = await call({ ListenerArn: arn, Marker });
        return [
          Certificates.flatMap(({ CertificateArn = [], IsDefault }) => (IsDefault ? [] : CertificateArn)),
          NextMarker,
        ];
      }),
    { ListenerArn: NO_LISTENER },
  ),
  'read-network-attributes': elbv2('DescribeLoadBalancerAttributes', async (call, { arn }) =>
    fromWireTags((await call({ LoadBalancerArn: arn })).Attributes),
  ),
  'read-target-attributes': elbv2(
    'DescribeTargetGroupAttributes',
    async (call, { arn }) => fromWireTags((await call({ TargetGroupArn: arn })).Attributes),
    { TargetGroupArn: NO_TARGET_GROUP },
  ),
  'read-targets': elbv2('DescribeTargetHealth', async (call, { arn, port }) => {
    const { TargetHealthDescriptions = [] } = await call({ TargetGroupArn: arn });
    return TargetHealthDescriptions.filter(
      ({ Target, TargetHealth }) => TargetHealth?.State !== 'draining' && (Target?.Port ?? port) === port,
    ).flatMap(({ Target }) => unpackIds(Target?.Id));
  }),
  'read-target-health': elbv2('DescribeTargetHealth', async (call, { arn }) => {
    const { TargetHealthDescriptions = [] } = await call({ TargetGroupArn: arn });
    return TargetHealthDescriptions.flatMap(({ Target, TargetHealth }) => {
      const { State, Reason, Description } = TargetHealth ?? {};
      const reason = [Reason ?? State, Description].filter(Boolean).join(': ');
      const health =
        State === 'healthy'
          ? { isHealthy: true }
          : { isHealthy: false, isPending: State === 'initial', reason };
      return unpackIds(Target?.Id).map((id): [string, BackendHealth] => [id, health]);
    });
  }),
  'read-account-limits': elbv2(
    'DescribeAccountLimits',
    (call) =>
      allPages(async (Marker) => {
        const { Limits = [], NextMarker } = await call({ Marker });
        return [Limits.map(({ Name = '', Max }): [string, number] => [Name, Number(Max)]), NextMarker];
      }),
    {},
  ),
};
