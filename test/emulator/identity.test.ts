import assert from 'node:assert/strict';
import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { type Case, checkOutcomes, createFixture, eachDialect, type Fixture, outcomeOf } from './fixture.ts';

const signedWith = ({ cloud }: Fixture, changes: object) => ({
  credentials: { ...cloud.credentials, ...changes },
});

const CASES: Case<Fixture>[] = [
  [
    'a wrong secret',
    'SignatureDoesNotMatch',
    (fixture) => fixture.computeClient(signedWith(fixture, { secretAccessKey: 'wrong' })).describeVpcs({}),
  ],
  [
    'an unknown key for compute',
    'AuthFailure',
    (fixture) => fixture.computeClient(signedWith(fixture, { accessKeyId: 'NOBODY' })).describeVpcs({}),
  ],
  [
    'an unknown key for balancing',
    { aws: 'InvalidClientTokenId', osc: 'AuthFailure' },
    (fixture) =>
      fixture.balancingClient(signedWith(fixture, { accessKeyId: 'NOBODY' })).describeLoadBalancers({}),
  ],
  [
    'a signature for another region',
    'SignatureDoesNotMatch',
    ({ computeClient }) => computeClient({ region: 'us-east-2' }).describeVpcs({}),
  ],
  [
    'a signature for another service',
    'SignatureDoesNotMatch',
    ({ cloud, computeClient }) => computeClient({ endpoint: cloud.endpoints.loadBalancing }).describeVpcs({}),
  ],
  [
    'a clock that is an hour slow',
    'RequestExpired',
    ({ cloud, computeClient }) => {
      cloud.behaviour.maxClockSkewMs = 15 * 60_000;
      return computeClient({ systemClockOffset: -3_600_000 }).describeVpcs({});
    },
  ],
  [
    'the right secret after four wrong ones',
    { aws: 'ok', osc: 'AuthFailure' },
    async (fixture) => {
      const wrongKeyClient = fixture.computeClient(signedWith(fixture, { secretAccessKey: 'wrong' }));
      for (let attempt = 0; attempt < 4; attempt++) await outcomeOf(wrongKeyClient.describeVpcs({}));
      return fixture.ec2.describeVpcs({});
    },
  ],
];

async function getMetadata({ cloud }: Fixture, path: string, init?: RequestInit) {
  const response = await fetch(`${cloud.endpoints.metadata}/latest/${path}`, init);
  const body = await response.text();
  return response.ok ? body : response.status;
}

const TOKEN_REQUEST = { method: 'PUT', headers: { 'x-aws-ec2-metadata-token-ttl-seconds': '60' } };

describe('emulated authentication', () => {
  eachDialect((dialect) => checkOutcomes(dialect, () => createFixture(dialect), CASES));

  it('hands out keys for the roles that it knows, and no others', async () => {
    const { cloud, computeClient } = await createFixture('aws');
    const { arn } = cloud.keys.addRole({ arn: `arn:aws:iam::${cloud.accountId}:role/ccm` });
    const callAs = (RoleArn: string) => {
      const credentials = fromTemporaryCredentials({
        params: { RoleArn },
        masterCredentials: { ...cloud.credentials },
        clientConfig: { region: cloud.region, endpoint: cloud.endpoints.sts },
      });
      return outcomeOf(computeClient({ credentials }).describeVpcs({}));
    };
    assert.equal(await callAs(arn), 'ok');
    assert.equal(cloud.keys.roleOf(cloud.calls.at(-1).accessKeyId), arn);
    assert.equal(await callAs(`${arn}-admin`), 'AccessDenied');
  });
});

describe('the emulated metadata service', () => {
  it('requires a token that it issued on AWS', async () => {
    const fixture = await createFixture('aws');
    const zoneWith = (token) =>
      getMetadata(fixture, 'meta-data/placement/availability-zone', {
        headers: { 'x-aws-ec2-metadata-token': token },
      });
    assert.equal(await getMetadata(fixture, 'meta-data/instance-id'), 401);
    assert.equal(await getMetadata(fixture, 'api/token', { method: 'PUT' }), 400);
    assert.equal(await zoneWith('stale'), 401);
    assert.equal(await zoneWith(await getMetadata(fixture, 'api/token', TOKEN_REQUEST)), 'us-west-2a');
  });

  it("states a token's lifetime", async () => {
    const { cloud } = await createFixture('aws');
    const reply = await fetch(`${cloud.endpoints.metadata}/latest/api/token`, TOKEN_REQUEST);
    for (const [name, value] of Object.entries(TOKEN_REQUEST.headers))
      assert.equal(reply.headers.get(name), value);
  });

  it('has no tokens and no region on Outscale, but has placement', async () => {
    const fixture = await createFixture('osc');
    const { controlPlane } = fixture.cluster;
    controlPlane.placement = { cluster: 'c-1', server: 's-1' };
    assert.equal(await getMetadata(fixture, 'api/token', TOKEN_REQUEST), 405);
    assert.equal(await getMetadata(fixture, 'meta-data/instance-id'), controlPlane.id);
    assert.equal(await getMetadata(fixture, 'meta-data/placement/region'), 404);
    assert.equal(await getMetadata(fixture, 'meta-data/placement/'), 'availability-zone\ncluster\nserver');
  });
});
