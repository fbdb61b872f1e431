import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.ts';
import { createFixture, eachDialect, outcomeOf } from './fixture.ts';

const answerTo = (call: Promise<unknown>) =>
  call.then(
    () => 'ok',
    ({ Code, $metadata }) => `${$metadata.httpStatusCode} ${Code}`,
  );

/** `tag` is a write whose effect `isTagged` sees at once, and `readsTag` through the API. */
async function setUp() {
  const fixture = await createFixture('aws');
  const { cluster, ec2 } = fixture;
  const { nodeGroup } = cluster;
  return {
    ...fixture,
    tag: (options = {}) =>
      ec2.createTags({ Resources: [nodeGroup.id], Tags: [{ Key: 'seen', Value: '' }] }, options),
    isTagged: () => 'seen' in nodeGroup.tags,
    async readsTag() {
      const { SecurityGroups } = await ec2.describeSecurityGroups({ GroupIds: [nodeGroup.id] });
      return SecurityGroups[0].Tags.some(({ Key }) => Key === 'seen');
    },
  };
}

describe('emulated faults', () => {
  eachDialect((dialect) => {
    it("throttles with each API's own error code", async () => {
      const { cloud, ec2, elb } = await createFixture(dialect);
      cloud.faults.throttle('Describe*');
      assert.equal(await answerTo(ec2.describeVpcs({})), '503 RequestLimitExceeded');
      assert.equal(
        await answerTo(elb.describeLoadBalancers({})),
        `${dialect === 'aws' ? 400 : 503} Throttling`,
      );
    });

    it('denies what a policy leaves out', async () => {
      const { cloud, ec2, elb } = await createFixture(dialect);
      cloud.faults.allowOnly('ec2:DescribeTags');
      assert.equal(await answerTo(ec2.describeTags({})), 'ok');
      assert.equal(await answerTo(ec2.describeVpcs({})), '403 UnauthorizedOperation');
      assert.equal(await answerTo(elb.describeTags({ LoadBalancerNames: ['web'] })), '403 AccessDenied');
    });
  });

  it('fails as many calls as it is told to, and logs each with its request ID', async () => {
    const { cloud, tag, isTagged } = await setUp();
    cloud.faults.fail('CreateTags', 'InternalError', { count: 1 });
    const { $metadata } = await tag().catch((error) => error);
    assert.ok(!isTagged());
    await tag();
    assert.deepEqual(
      cloud.writes().map(({ status, errorCode }) => [status, errorCode]),
      [
        [500, 'InternalError'],
        [200, undefined],
      ],
    );
    assert.equal(cloud.calls[0].requestId, $metadata.requestId);
  });

  it('fails only the second page', async () => {
    const { cloud, ec2 } = await setUp();
    cloud.quotas.pageSize = 1;
    cloud.faults.failSecondPage('DescribeSubnets');
    const { NextToken } = await ec2.describeSubnets({});
    assert.equal(await outcomeOf(ec2.describeSubnets({ NextToken })), 'InternalError');
  });

  it('acts and then loses the reply', async () => {
    const { cloud, tag, isTagged } = await setUp();
    cloud.faults.loseReply('CreateTags');
    await assert.rejects(tag(), { code: 'ECONNRESET' });
    assert.ok(isTagged());
  });

  for (const [fault, acts] of [
    ['hang', false],
    ['hangMidBody', true],
  ] as const) {
    it(`never finishes its answer under ${fault}, and ${acts ? 'acts' : 'does nothing'}`, async () => {
      const { cloud, ec2, tag, isTagged } = await setUp();
      cloud.faults[fault]('CreateTags');
      const caller = new AbortController();
      const call = assert.rejects(tag({ abortSignal: caller.signal }), /abort/i);
      await eventually(() => assert.equal(cloud.writes().length, 1));
      // A whole later call gives the first one time to finish, if it were going to.
      await ec2.describeVpcs({});
      caller.abort();
      await call;
      assert.equal(isTagged(), acts);
    });
  }

  it('holds a call until it is released', async () => {
    const { cloud, tag, readsTag } = await setUp();
    const release = cloud.faults.hold('CreateTags');
    const call = tag();
    await eventually(() => assert.equal(cloud.writes().length, 1));
    assert.ok(!(await readsTag()));
    release();
    await call;
    assert.ok(await readsTag());
  });

  it("runs out of AWS's tokens for new balancers after ten, and still answers reads", async () => {
    const { cloud, elb, createBalancer } = await setUp();
    cloud.faults.rateLimit();
    const outcomes = await Promise.all(
      Array.from({ length: 11 }, (_, index) =>
        outcomeOf(createBalancer({ LoadBalancerName: `web-${index}` })),
      ),
    );
    assert.deepEqual(
      outcomes.filter((outcome) => outcome !== 'ok'),
      ['Throttling'],
    );
    assert.equal((await elb.describeLoadBalancers({})).LoadBalancerDescriptions.length, 10);
  });

  it('returns stale reads after a write, until the lag has passed', async () => {
    const { cloud, tag, isTagged, readsTag } = await setUp();
    cloud.lag.ms = 60_000;
    await tag();
    assert.deepEqual([isTagged(), await readsTag()], [true, false]);
    cloud.lag.ms = 50;
    await eventually(readsTag);
  });

  it('hides a group from reads and from tagging', async () => {
    const { cloud, cluster, tag, readsTag } = await setUp();
    const show = cloud.lag.hide(cluster.nodeGroup.id);
    assert.equal(await outcomeOf(tag()), 'InvalidGroup.NotFound');
    assert.equal(await outcomeOf(readsTag()), 'InvalidGroup.NotFound');
    show();
    assert.equal(await outcomeOf(tag()), 'ok');
  });

  it("passes a listener's failure on to whoever closes the cloud", async () => {
    const { cloud, tag } = await setUp();
    cloud.onCall(() => assert.fail('out of order'));
    await tag();
    await assert.rejects(cloud.close(), /out of order/);
  });
});
