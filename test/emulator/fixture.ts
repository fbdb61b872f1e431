// An emulated cloud with a cluster in it, and the real SDK clients pointed at it.
import assert from 'node:assert/strict';
import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { type CloudOptions, type DialectName, seedCluster, startCloud } from '../../sandbox/cloud/index.ts';
import { afterTest } from '../support/teardown.ts';

export const WEB_LISTENER = { Protocol: 'tcp', LoadBalancerPort: 80, InstancePort: 30080 };

export function eachDialect(declare: (dialect: DialectName) => void) {
  describe('as Outscale', () => declare('osc'));
  describe('as AWS', () => declare('aws'));
}

export async function createFixture(dialect: DialectName, options: Partial<CloudOptions> = {}) {
  const cloud = await startCloud({ dialect, ...options });
  afterTest(() => cloud.close());
  const cluster = seedCluster(cloud);
  const settings = { region: cloud.region, maxAttempts: 1 };
  // The SDK writes into the credentials that it is given.
  const credentials = () => ({ ...cloud.credentials });
  const computeClient = (overrides = {}) =>
    new EC2({ ...settings, credentials: credentials(), endpoint: cloud.endpoints.compute, ...overrides });
  const balancingClient = (overrides = {}) =>
    new ElasticLoadBalancing({
      ...settings,
      credentials: credentials(),
      endpoint: cloud.endpoints.loadBalancing,
      ...overrides,
    });
  const elb = balancingClient();
  const createBalancer = (overrides = {}) =>
    elb.createLoadBalancer({
      LoadBalancerName: 'web',
      Subnets: [cluster.subnets[0].id],
      Listeners: [WEB_LISTENER],
      ...overrides,
    });
  return { cloud, cluster, ec2: computeClient(), elb, computeClient, balancingClient, createBalancer };
}

export type Fixture = Awaited<ReturnType<typeof createFixture>>;

/** The cloud's error code, or `ok`. An error that is not the cloud's is thrown on. */
export async function outcomeOf(call: Promise<unknown>): Promise<string> {
  try {
    await call;
    return 'ok';
  } catch (error) {
    if (!error.Code) throw error;
    return error.Code;
  }
}

/** What is tried, its outcome in both dialects or in each, and the call. */
export type Case<Setup> = [
  string,
  string | Record<DialectName, string>,
  (fixture: Setup) => Promise<unknown>,
];

/** Declares a test for each case. A call that is refused must also leave the state as it was. */
export function checkOutcomes<Setup extends Fixture>(
  dialect: DialectName,
  setUp: () => Setup | Promise<Setup>,
  cases: Case<Setup>[],
) {
  for (const [what, outcomes, call] of cases) {
    const expected = typeof outcomes === 'string' ? outcomes : outcomes[dialect];
    it(expected === 'ok' ? `accepts ${what}` : `answers ${expected} to ${what}`, async () => {
      const fixture = await setUp();
      let before = structuredClone(fixture.cloud.state);
      // A fault that never fires sees each call first. It snapshots the state, so that the case's own setup
      // calls are not counted as changes.
      fixture.cloud.faults.fail(() => {
        before = structuredClone(fixture.cloud.state);
        return false;
      }, 'never');
      assert.equal(await outcomeOf(call(fixture)), expected);
      if (expected !== 'ok') assert.deepEqual(fixture.cloud.state, before);
    });
  }
}
