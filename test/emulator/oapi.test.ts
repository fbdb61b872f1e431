import assert from 'node:assert/strict';
import { type Case, checkOutcomes, createFixture } from './fixture.ts';
import { callOapi, createOapiFixture as stage, LoadBalancerName, type OapiFixture } from './oapi-fixture.ts';

const CASES: Case<OapiFixture>[] = [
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
