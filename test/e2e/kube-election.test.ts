import assert from 'node:assert/strict';
import { once } from 'node:events';
import { findConnection } from '../../src/kube/connection.ts';
import { Election } from '../../src/kube/election.ts';
import { createMetrics } from '../../src/metrics/metrics.ts';
import { afterTest, createKubeWorld, createWorld, eventually } from '../support/rig.ts';
import { recordedLog } from '../unit/kube/recorded-log.ts';
import { rule, tokenWith } from './kube-accounts.ts';

const NAME = 'cloud-controller-manager';
const LEASE = `kube-system/${NAME}`;
const QUICK = { leaseDurationMs: 2000, renewDeadlineMs: 1200, retryPeriodMs: 100 };

/** Candidates in this process. `timeline` tells in order when each began and ended its work. */
async function createCandidates() {
  const world = await createKubeWorld();
  const timeline: string[] = [];
  async function join(
    identity: string,
    { kubeconfig = world.controlPlane.kubeconfig, windDown = undefined } = {},
  ) {
    const { log, messages } = recordedLog();
    const settings = { namespace: 'kube-system', name: NAME, identity, ...QUICK };
    const election = new Election(await findConnection({ kubeconfig }), settings, createMetrics(), log);
    const stop = new AbortController();
    const work = async (signal: AbortSignal) => {
      timeline.push(`${identity} leads`);
      await once(signal, 'abort');
      await windDown;
      timeline.push(`${identity} stops`);
    };
    const ended = election.lead(stop.signal, work).catch((error) => error);
    afterTest(() => (stop.abort(), ended));
    const logged = (pattern: RegExp) => eventually(() => assert.match(messages().join('\n'), pattern));
    return { election, stop, ended, logged };
  }
  const spec = async () => (await world.kube.get('leases', LEASE)).spec;
  const expectTimeline = (...lines: string[]) => eventually(() => assert.deepEqual(timeline, lines));
  return { world, join, spec, expectTimeline };
}

describe('leader election', () => {
  it('stops a leader that is cut off before the next one starts', async () => {
    const { world, join, spec, expectTimeline } = await createCandidates();
    const relay = await world.relay();
    const first = await join('a', relay);
    await expectTimeline('a leads');
    await (await join('b')).logged(/standing by/);
    relay.stall();
    await expectTimeline('a leads', 'a stops', 'b leads');
    assert.match((await first.ended).message, /Lost the Lease .* could not be renewed/);
    assert.equal((await spec()).leaseTransitions, 1);
  });

  it('renews until its work has ended, and only then releases, under a role without watch', async () => {
    const { world, join, spec, expectTimeline } = await createCandidates();
    const kubeconfig = world.kubeconfig({
      token: await tokenWith(world, rule('get create update', 'leases')),
    });
    let finish: () => void;
    const first = await join('a', { kubeconfig, windDown: new Promise((resolve) => (finish = resolve)) });
    await expectTimeline('a leads');
    await (await join('b', { kubeconfig })).logged(/The Lease is polled/);
    first.stop.abort();
    const before = await spec();
    await eventually(async () => assert.notEqual((await spec()).renewTime, before.renewTime));
    assert.equal((await spec()).holderIdentity, 'a');
    finish();
    await expectTimeline('a leads', 'a stops', 'b leads');
    assert.equal(await first.ended, undefined);
  });

  it('survives an edit or deletion of its Lease, and steps down when the Lease names another holder', async () => {
    const { world, join, spec, expectTimeline } = await createCandidates();
    const first = await join('a');
    await expectTimeline('a leads');
    await (await join('b')).logged(/standing by/);
    await world.kube.delete('leases', LEASE);
    await eventually(async () => assert.equal((await spec()).holderIdentity, 'a'));
    const edited = await world.kube.patch('leases', LEASE, { metadata: { labels: { kept: 'yes' } } });
    await eventually(async () => assert.notEqual((await spec()).renewTime, edited.spec.renewTime));
    assert.deepEqual((await world.kube.get('leases', LEASE)).metadata.labels, { kept: 'yes' });
    await expectTimeline('a leads');

    await world.kube.patch('leases', LEASE, { spec: { holderIdentity: 'c', leaseDurationSeconds: 60 } });
    assert.match((await first.ended).message, /held by c/);
    assert.equal((await spec()).holderIdentity, 'c');
  });

  it('names a missing right, and counts as failing', async () => {
    const { world, join, expectTimeline } = await createCandidates();
    const { election, logged } = await join('a', {
      kubeconfig: world.kubeconfig({ token: await tokenWith(world) }),
    });
    await logged(/Grant .* "get", "create" and "update" on "leases"/);
    await eventually(() => election.isFailing);
    await expectTimeline();
  });

  it('keeps the Lease on SIGTERM until a cloud write is answered, and for good if the reply is lost', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const args = ['--leader-elect', '--leader-elect-retry-period=100ms'];
    const spec = async () => (await world.kube.get('leases', LEASE)).spec;
    async function stopDuring(action: string) {
      const release = world.cloud.faults.hold(action);
      const leader = await world.start({ args });
      await eventually(() => world.cloud.calls.some((call) => call.action === action));
      const stopped = leader.stop();
      await leader.untilLogged('stopping');
      const { renewTime, holderIdentity } = await spec();
      await eventually(async () => assert.notEqual((await spec()).renewTime, renewTime));
      assert.ok(holderIdentity && (await spec()).holderIdentity === holderIdentity);
      release();
      assert.equal((await stopped).code, 0);
      assert.equal(world.cloud.writes().at(-1).action, action);
      return (await spec()).holderIdentity === holderIdentity ? 'kept' : 'released';
    }
    await world.joinNode();
    await world.kube.create('services', {
      metadata: { name: 's', namespace: 'default' },
      spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
    });
    assert.equal(await stopDuring('CreateSecurityGroup'), 'released');
    world.cloud.faults.loseReply('CreateLoadBalancer');
    assert.equal(await stopDuring('CreateLoadBalancer'), 'kept');
  });

  it('hands over on SIGTERM with no wait for a poll or the Lease, and exits on losing it', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const times = ['lease-duration=3h', 'renew-deadline=2h', 'retry-period=1h'];
    const args = ['--leader-elect', ...times.map((time) => `--leader-elect-${time}`)];
    const leader = await world.start({ args });
    const standby = world.launch({ args });
    await standby.untilLogged('standing by');
    assert.deepEqual(standby.logged('controllers started'), []);

    assert.equal((await leader.stop()).code, 0);
    await world.initialised((await world.joinNode()).name);
    const lease = await world.kube.get('leases', LEASE);
    assert.equal(lease.spec.holderIdentity, standby.logged('became leader')[0].identity);
    await eventually(async () => {
      const messages = (await world.kube.events(lease)).map(({ message }) => message.replace(/^\S+ /, ''));
      assert.deepEqual(messages.sort(), ['became leader', 'became leader', 'stopped leading']);
    });

    await standby.stop();
    const last = await world.start({ args: ['--leader-elect', '--leader-elect-retry-period=100ms'] });
    await world.kube.patch('leases', LEASE, { spec: { holderIdentity: 'another' } });
    const { code, stderr } = await last.result();
    assert.equal(code, 1);
    assert.match(stderr, /^outrigger: Lost the Lease .* held by another/m);
  });
});
