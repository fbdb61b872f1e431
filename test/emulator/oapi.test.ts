import assert from 'node:assert/strict';
import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Cloud } from '../../sandbox/cloud/index.ts';
import { type Case, checkOutcomes, createFixture } from './fixture.ts';

const LoadBalancerName = 'web';

/** Rejects as the SDK does, with the cloud's code in `Code`. */
async function callOapi(cloud: Cloud, action: string, request: object = {}) {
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
  const reply = await (await fetch(url, { method: 'POST', headers, body })).json();
  assert.equal(reply.ResponseContext.RequestId, cloud.calls.at(-1).requestId);
  if (reply.Errors) throw Object.assign(new Error(reply.Errors[0].Details), reply.Errors[0]);
  return reply;
}

/** The balancer `web`, which holds one of the account's two public IPs. */
async function stage() {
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
  return { ...fixture, held, free, call, create, update };
}

const CASES: Case<Awaited<ReturnType<typeof stage>>>[] = [
  [
    'the same balancer again',
    '9013',
    ({ create, held }) => create({ LoadBalancerName, PublicIp: held.address }),
  ],
  ['a bad name', '4036', ({ create }) => create({ LoadBalancerName: 'web_1' })],
  ['an address in use', '9031', ({ create, held }) => create({ PublicIp: held.address })],
  ["someone else's address", '5025', ({ create }) => create({ PublicIp: '192.0.2.1' })],
  ['an ID in place of an address', '4047', ({ create, free }) => create({ PublicIp: free.id })],
  ['two subnets', '8010', ({ create, cluster }) => create({ Subnets: cluster.subnets.map(({ id }) => id) })],
  ['an unknown parameter', '3001', ({ create }) => create({ Colour: 'red' })],
  ['an unknown balancer', '5030', ({ update }) => update({ LoadBalancerName: 'gone', PublicIp: '' })],
  ['an unknown group', '5020', ({ update }) => update({ SecurityGroups: ['sg-0badbad0'] })],
  [
    'two changes at once',
    '3002',
    ({ update, cluster }) => update({ PublicIp: '', SecurityGroups: [cluster.nodeGroup.id] }),
  ],
];

describe('the emulated OAPI', () => {
  checkOutcomes('osc', stage, CASES);

  it('shares its balancers with LBU', async () => {
    const { cluster, elb, update } = await stage();
    await update({ SecurityGroups: [cluster.nodeGroup.id] });
    const [found] = (await elb.describeLoadBalancers({})).LoadBalancerDescriptions;
    assert.deepEqual([found.LoadBalancerName, found.SecurityGroups], ['web', [cluster.nodeGroup.id]]);
  });

  it('links an address to its balancer until that takes another', async () => {
    const { call, update, held, free } = await stage();
    const linked = async () => {
      const { PublicIps } = await call('ReadPublicIps', { Filters: { Tags: ['OscK8sIPPool=edge'] } });
      return PublicIps.filter(({ LinkPublicIpId }) => LinkPublicIpId).map(({ PublicIp }) => PublicIp);
    };
    assert.deepEqual(await linked(), [held.address]);
    await update({ PublicIp: free.address });
    assert.deepEqual(await linked(), [free.address]);
    await update({ PublicIp: '' });
    assert.deepEqual(await linked(), []);
  });

  it('shows no address while a balancer starts, and lists it while it is deleted', async () => {
    const { cloud, elb, call, held } = await stage();
    const read = async () =>
      (await call('ReadLoadBalancers')).LoadBalancers.map(({ State, PublicIp }) => [State, PublicIp]);
    Object.assign(cloud.behaviour, { publicIpDelayMs: 60_000, balancerReleaseMs: 60_000 });
    assert.deepEqual(await read(), [['starting', undefined]]);
    await elb.deleteLoadBalancer({ LoadBalancerName });
    assert.deepEqual(await read(), [['deleting', held.address]]);
  });

  it('does not exist on AWS', async () => {
    const { cloud } = await createFixture('aws');
    await assert.rejects(callOapi(cloud, 'ReadLoadBalancers'), { Type: 'InvalidAction' });
  });
});
