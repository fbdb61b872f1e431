import assert from 'node:assert/strict';
import { createBalancingWorld } from '../e2e/balancers/fixture.ts';
import { eventually } from '../support/rig.ts';

const TIMES = ['lease-duration=5s', 'renew-deadline=4500ms', 'retry-period=200ms'];
const ELECTED = ['--leader-elect', ...TIMES.map((time) => `--leader-elect-${time}`)];

describe('a leader that is suspended while applying a plan', () => {
  it('is replaced, and on waking writes nothing more and exits', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud } = world;
    const empty = world.inventory();
    const { accessKeyId, secretAccessKey } = cloud.keys.add();
    const env = { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey };
    const standby = { args: ['--leader-elect', '--leader-elect-retry-period=200ms'] };
    const leader = await world.start({ args: ELECTED, env });
    const writesOfLeader = () => cloud.writes().filter((call) => call.accessKeyId === accessKeyId);

    // The reply then waits in its socket, and would lead straight to the next write.
    const release = cloud.faults.hold('CreateSecurityGroup', { count: 1 });
    await world.createService();
    await eventually(() => writesOfLeader().length === 1);
    leader.process.kill('SIGSTOP');
    release();
    await world.start(standby);
    await world.ready();

    leader.process.kill('SIGCONT');
    const { code, stderr } = await leader.result();
    assert.equal(code, 1);
    assert.match(stderr, /^outrigger: Lost the Lease/m);
    assert.deepEqual(
      writesOfLeader().map(({ action }) => action),
      ['CreateSecurityGroup'],
    );
    await world.deleteService();
    assert.deepEqual(world.inventory(), empty);
  });
});
