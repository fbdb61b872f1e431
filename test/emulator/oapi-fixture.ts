import assert from 'node:assert/strict';
import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Cloud } from '../../sandbox/cloud/index.ts';
import { createFixture } from './fixture.ts';

export const LoadBalancerName = 'web';

/** Rejects as the SDK does, with the cloud's code in `Code`. */
export async function callOapi(cloud: Cloud, action: string, request: object = {}) {
  const url = new URL(`${cloud.endpoints.oapi}/${action}`);
  const body = JSON.stringify(request);
  const { credentials, region } = cloud;
  const { headers } = await new SignatureV4({ service: 'api', region, credentials, sha256: Sha256 }).sign({
    method: 'POST',
    protocol: url.protocol,
    hostname: url.hostname,
    path: url.pathname,
    headers: { host: url.host, 'content-type': 'application/json' },
    body,
  });
  const response = await fetch(url, { method: 'POST', headers, body });
  const reply = await response.json();
  assert.equal(reply.ResponseContext.RequestId, cloud.calls.at(-1).requestId);
  if (reply.Errors)
    throw Object.assign(new Error(reply.Errors[0].Details), reply.Errors[0], { status: response.status });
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
