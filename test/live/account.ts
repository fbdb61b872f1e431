// Reads the cloud with the AWS SDK only, so that the checks do not depend on the controller's code.
import { randomBytes } from 'node:crypto';
import { EC2, paginateDescribeSecurityGroups } from '@aws-sdk/client-ec2';
import * as classic from '@aws-sdk/client-elastic-load-balancing';
import * as network from '@aws-sdk/client-elastic-load-balancing-v2';
import { PINNED_SDK_OPTIONS } from '../../src/cloud/calls/connection.ts';
import { oapiClient } from './oapi-client.ts';
import type { Settings } from './settings.ts';

const CLUSTER_TAG_PREFIX = { aws: 'kubernetes.io/cluster/', osc: 'OscK8sClusterID/' };

export interface Leftover {
  readonly title: string;
  remove(): Promise<unknown>;
}

export class Account {
  /** As long as the part of a namespace that a target group's name holds. */
  readonly namespace = `z${randomBytes(4).toString('hex').slice(1)}`;
  /** The cluster's ID, and the start of every name that we choose. */
  readonly prefix = `outrigger-live-${this.namespace}`;
  readonly clusterTag: string;
  readonly ec2: EC2;
  readonly elb: classic.ElasticLoadBalancing;
  readonly elbv2: network.ElasticLoadBalancingV2 | undefined;
  readonly oapi: ReturnType<typeof oapiClient> | undefined;

  constructor(readonly settings: Settings) {
    const { cloud, region, credentials, computeUrl, balancingUrl, oapiUrl } = settings;
    const at = (endpoint: string) => ({
      ...PINNED_SDK_OPTIONS,
      endpoint,
      region,
      credentials: { ...credentials },
      requestHandler: { requestTimeout: 30_000, throwOnRequestTimeout: true },
    });
    this.clusterTag = CLUSTER_TAG_PREFIX[cloud] + this.prefix;
    this.ec2 = new EC2(at(computeUrl));
    this.elb = new classic.ElasticLoadBalancing(at(balancingUrl));
    this.elbv2 = cloud === 'aws' ? new network.ElasticLoadBalancingV2(at(balancingUrl)) : undefined;
    this.oapi = oapiUrl ? oapiClient({ endpoint: oapiUrl, region, credentials }) : undefined;
  }

  async subnet() {
    const { vpcId, subnetId } = this.settings;
    const [subnet] = (await this.ec2.describeSubnets({ SubnetIds: [subnetId] })).Subnets;
    if (subnet?.VpcId !== vpcId) throw new Error(`${subnetId} is not in ${vpcId}.`);
    return subnet;
  }

  groups() {
    const Filters = [{ Name: 'vpc-id', Values: [this.settings.vpcId] }];
    return collect(paginateDescribeSecurityGroups({ client: this.ec2 }, { Filters }), 'SecurityGroups');
  }

  async classicBalancers() {
    const all = await collect(
      classic.paginateDescribeLoadBalancers({ client: this.elb }, {}),
      'LoadBalancerDescriptions',
    );
    return all.filter(({ LoadBalancerName }) => this.#isOurs(LoadBalancerName));
  }

  async networkBalancers() {
    if (!this.elbv2) return [];
    const all = await collect(
      network.paginateDescribeLoadBalancers({ client: this.elbv2 }, {}),
      'LoadBalancers',
    );
    return all.filter(({ LoadBalancerName }) => this.#isOurs(LoadBalancerName));
  }

  async targetGroups() {
    if (!this.elbv2) return [];
    const all = await collect(
      network.paginateDescribeTargetGroups({ client: this.elbv2 }, {}),
      'TargetGroups',
    );
    return all.filter(({ TargetGroupName }) => this.#isOurs(TargetGroupName));
  }

  /** The resources that this run created and that still exist, in an order in which they can be deleted. */
  async leftovers(): Promise<Leftover[]> {
    const { ec2, elb, elbv2 } = this;
    const groups = await this.groups();
    const ours = groups.filter(({ GroupName }) => this.#isOurs(GroupName));
    const references = groups.flatMap(({ GroupId, IpPermissions = [] }) =>
      IpPermissions.flatMap(({ IpProtocol, FromPort, ToPort, UserIdGroupPairs = [] }) =>
        UserIdGroupPairs.filter((pair) => ours.some((group) => group.GroupId === pair.GroupId)).map(
          (pair) => ({
            title: `the rule in ${GroupId} that admits ${pair.GroupId}`,
            remove: () =>
              ec2.revokeSecurityGroupIngress({
                GroupId,
                IpPermissions: [
                  { IpProtocol, FromPort, ToPort, UserIdGroupPairs: [{ GroupId: pair.GroupId }] },
                ],
              }),
          }),
        ),
      ),
    );
    return [
      ...(await this.classicBalancers()).map(({ LoadBalancerName }) => ({
        title: `load balancer ${LoadBalancerName}`,
        remove: () => elb.deleteLoadBalancer({ LoadBalancerName }),
      })),
      ...(await this.networkBalancers()).map(({ LoadBalancerName, LoadBalancerArn }) => ({
        title: `network load balancer ${LoadBalancerName}`,
        remove: () => elbv2.deleteLoadBalancer({ LoadBalancerArn }),
      })),
      ...(await this.targetGroups()).map(({ TargetGroupName, TargetGroupArn }) => ({
        title: `target group ${TargetGroupName}`,
        remove: () => elbv2.deleteTargetGroup({ TargetGroupArn }),
      })),
      ...references,
      ...ours.map(({ GroupName, GroupId }) => ({
        title: `security group ${GroupId} (${GroupName})`,
        remove: () => ec2.deleteSecurityGroup({ GroupId }),
      })),
    ];
  }

  /** The spare machine counts as the cluster's only while it has this tag. */
  async tagInstance(isWanted: boolean) {
    const { instanceId } = this.settings;
    if (!instanceId) return;
    const request = { Resources: [instanceId], Tags: [{ Key: this.clusterTag, Value: 'shared' }] };
    await (isWanted ? this.ec2.createTags(request) : this.ec2.deleteTags(request));
  }

  #isOurs(name = '') {
    return [this.prefix, `k8s-elb-${this.prefix}`, `k8s-${this.namespace}-`].some((start) =>
      name.startsWith(start),
    );
  }
}

async function collect(pages: AsyncIterable<object>, field: string) {
  const all = [];
  for await (const page of pages) all.push(...(page[field] ?? []));
  return all;
}
