import assert from 'node:assert/strict';
import type { Cloud } from '../../sandbox/cloud/index.ts';
import { oapiClient } from '../live/oapi-client.ts';
import { createFixture } from './fixture.ts';

export const LoadBalancerName = 'web';

export async function callOapi(cloud: Cloud, action: string, request?: object) {
  const { endpoints, region, credentials } = cloud;
  const reply = await oapiClient({ endpoint: endpoints.oapi, region, credentials })(action, request);
  assert.equal(reply.ResponseContext.RequestId, cloud.calls.at(-1).requestId);
  return reply;
}

/** The balancer `web`, which holds one of the account's two public IPs. */
export async function createOapiFixture() {
  const fixture = await createFixture('osc');
  const { cloud, cluster } = fixture;
  const [held, free] = [1, 2].map(() => cloud.addPublicIp({ tags: { OscK8sIPPool: 'edge' } }));
  const call = (action: string, request?: object) => callOapi(cloud, action, request);
  const create = (overrides = {}) =>
    call('CreateLoadBalancer', {
      LoadBalancerName: 'other',
      Subnets: [cluster.subnets[0].id],
      Listeners: [{ LoadBalancerPort: 80, LoadBalancerProtocol: 'TCP', BackendPort: 30080 }],
      ...overrides,
    });
  await create({ LoadBalancerName, PublicIp: held.address });
  const update = (changes: object) => call('UpdateLoadBalancer', { LoadBalancerName, ...changes });
  const listen = (listener: object) =>
    call('CreateLoadBalancerListeners', { LoadBalancerName, Listeners: [listener] });
  const register = (...vms: { id: string }[]) =>
    call('RegisterVmsInLoadBalancer', { LoadBalancerName, BackendVmIds: vms.map(({ id }) => id) });
  const read = async (name = LoadBalancerName) =>
    (await call('ReadLoadBalancers', { Filters: { LoadBalancerNames: [name] } })).LoadBalancers[0];
  return { ...fixture, held, free, call, create, update, listen, register, read };
}

export type OapiFixture = Awaited<ReturnType<typeof createOapiFixture>>;
