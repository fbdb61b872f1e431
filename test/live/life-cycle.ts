import assert from 'node:assert/strict';
import type { AdminClient } from '../../sandbox/control-plane/admin-client.ts';
import type { Account } from './account.ts';
import { retry } from './retry.ts';

const ANNOTATION = 'service.beta.kubernetes.io/aws-load-balancer-';

export type Kind = 'classic' | 'nlb';

/** Creates, edits and deletes one Service, and compares the cloud with it after each step. */
export async function runLifeCycle(
  account: Account,
  kube: AdminClient,
  kind: Kind,
  signal: AbortSignal,
  report: (step: string) => void,
) {
  const { namespace, prefix, settings } = account;
  const key = `${namespace}/${kind}`;
  const specWith = (ports: number[], range: string) => ({
    ports: ports.map((port) => ({ name: `port-${port}`, port })),
    loadBalancerSourceRanges: [range],
  });

  async function assertServed() {
    const { spec, status } = await kube.service(key);
    const condition = status.conditions?.find(({ type }) => type === 'LoadBalancerReady');
    assert.equal(condition?.status, 'True', `The Service is not ready: ${condition?.message}`);
    const { groupIds, ...seen } = await (kind === 'nlb' ? observeNetwork : observeClassic)(account);
    const rules = (await account.groups())
      .filter(({ GroupId }) => groupIds.includes(GroupId))
      .flatMap(({ IpPermissions }) => IpPermissions.filter(({ IpProtocol }) => IpProtocol === 'tcp'))
      .flatMap(({ FromPort, IpRanges }) => IpRanges.map(({ CidrIp }) => `${FromPort} from ${CidrIp}`));
    assert.deepEqual(
      { ...seen, rules: new Set(rules) },
      {
        address: status.loadBalancer.ingress[0].hostname,
        listeners: new Set(spec.ports.map(({ port, nodePort }) => `${port} to ${nodePort}`)),
        backends: new Set(settings.instanceId ? [settings.instanceId] : []),
        rules: new Set(spec.ports.map(({ port }) => `${port} from ${spec.loadBalancerSourceRanges[0]}`)),
      },
    );
  }

  const options = {
    name: `${prefix}-${kind}`,
    internal: 'true',
    subnets: settings.subnetId,
    ...(kind === 'nlb' && { type: 'nlb' }),
  };
  const annotations = Object.fromEntries(
    Object.entries(options).map(([name, value]) => [ANNOTATION + name, value]),
  );
  await kube.create('services', {
    metadata: { namespace, name: kind, annotations },
    spec: { type: 'LoadBalancer', ...specWith([80, 443], '192.0.2.0/24') },
  });
  await retry(assertServed, signal);
  report('created');

  await kube.patch('services', key, { spec: specWith([8080, 443], '198.51.100.0/24') });
  await retry(assertServed, signal);
  report('changed a port and the source ranges');

  await kube.delete('services', key);
  await retry(async () => {
    assert.ok(!(await kube.find('services', key)), 'The Service is still being deleted.');
    assert.deepEqual(
      (await account.leftovers()).map(({ title }) => title),
      [],
    );
  }, signal);
  report('deleted, leaving nothing');
}

async function observeClassic(account: Account) {
  const [{ DNSName, SecurityGroups, ListenerDescriptions, Instances = [] }] =
    await account.classicBalancers();
  return {
    address: DNSName,
    groupIds: SecurityGroups,
    listeners: new Set(
      ListenerDescriptions.map(({ Listener }) => `${Listener.LoadBalancerPort} to ${Listener.InstancePort}`),
    ),
    backends: new Set(Instances.map(({ InstanceId }) => InstanceId)),
  };
}

async function observeNetwork(account: Account) {
  const [{ DNSName, SecurityGroups, LoadBalancerArn }] = await account.networkBalancers();
  const groups = await account.targetGroups();
  const [listeners, backends] = [new Set<string>(), new Set<string>()];
  for (const { Port, DefaultActions } of (await account.elbv2.describeListeners({ LoadBalancerArn }))
    .Listeners) {
    const [{ TargetGroupArn }] = DefaultActions;
    listeners.add(`${Port} to ${groups.find((group) => group.TargetGroupArn === TargetGroupArn)?.Port}`);
    const { TargetHealthDescriptions = [] } = await account.elbv2.describeTargetHealth({ TargetGroupArn });
    for (const { Target } of TargetHealthDescriptions) backends.add(Target.Id);
  }
  return { address: DNSName, groupIds: SecurityGroups, listeners, backends };
}
