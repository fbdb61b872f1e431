import assert from 'node:assert/strict';
import { addressOf, eachCloud, eventually, readyConditionOf } from '../../support/rig.ts';
import { createBalancingWorld } from './fixture.ts';

describe('the LoadBalancerReady condition', () => {
  eachCloud((dialect) => {
    it('explains each failure by itself, and clears on repair', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, cluster, kube } = world;
      const certificate = cloud.addCertificate();
      cloud.state.certificates.clear();
      const named = (name) => (call) =>
        call.action === 'CreateLoadBalancer' && call.params.LoadBalancerName === name;
      cloud.faults.fail(named('quota'), 'TooManyLoadBalancers');
      // An EIM policy cannot deny a call for one name alone.
      const denials =
        dialect === 'aws'
          ? [['denied', {}, 'AccessDenied', /AccessDenied.*elasticloadbalancing:CreateLoadBalancer/s]]
          : [];
      cloud.faults.fail(named('denied'), 'AccessDenied');
      await world.startSweeping();

      const unknown = await world.refused('UnknownReference', {
        name: 'subnet',
        settings: { subnets: 'dmz' },
      });
      assert.match(unknown, RegExp(cluster.subnets[0].id));

      const failures = [
        ['quota', {}, 'QuotaExceeded', /TooManyLoadBalancers.*quota/is],
        ...denials,
        [
          'tls',
          { 'ssl-cert': certificate.id },
          'CloudRefused',
          /(CertificateNotFound|no such certificate).*ssl-cert/s,
        ],
      ];
      await Promise.all(
        failures.map(async ([name, settings, reason, explanation]) => {
          const message = await world.refused(reason, { name, settings: { name, ...settings } });
          assert.match(message, explanation);
          assert.ok(
            cloud.calls.filter(named(name)).some(({ requestId }) => message.includes(requestId)),
            message,
          );
        }),
      );

      // A failure that repeats is told once.
      await eventually(() => cloud.calls.filter(named('quota')).length > 1);
      const pending = await kube.service('quota');
      const warnings = (await kube.events(pending)).filter(({ type }) => type === 'Warning');
      assert.deepEqual(
        warnings.map(({ reason, count }) => [reason, count]),
        [['SyncLoadBalancerFailed', 1]],
      );
      assert.match(warnings[0].message, /^Error syncing load balancer: /);
      assert.deepEqual(pending.status.loadBalancer, {});

      cloud.faults.clear();
      cloud.addCertificate(certificate);
      cluster.subnets[0].tags.Name = 'dmz';
      for (const name of [...failures.map(([name]) => name), 'subnet']) {
        const service = await world.ready(name);
        assert.doesNotMatch(readyConditionOf(service).message, /request ID|dmz/);
        assert.ok(cloud.hasPath(addressOf(service), 80));
      }
    });

    it('reports a change that cannot be made in place, for which no second balancer is built', async () => {
      const world = await createBalancingWorld({ dialect });
      const edits = {
        scheme: { internal: 'true' },
        name: { name: 'renamed' },
        other: dialect === 'aws' ? { type: 'nlb' } : { instances: '2' },
      };
      const before = world.inventory();
      await world.start();
      const services = await Promise.all(Object.keys(edits).map((name) => world.serve({ name })));

      world.takeWrites();
      for (const service of services) {
        const { name } = service.metadata;
        const [key] = Object.keys(edits[name]);
        await world.annotate(edits[name], name);
        assert.match(await world.notReady('ImmutableSetting', name), RegExp(`load-balancer-${key}`));
        await world.eventsOf(service, 'SyncLoadBalancerFailed');
        assert.equal(addressOf(await world.kube.service(name)), addressOf(service));
      }
      await world.annotate({ internal: null }, 'scheme');
      await world.ready('scheme');
      assert.deepEqual(world.takeWrites(), []);

      await Promise.all(Object.keys(edits).map((name) => world.deleteService(name)));
      assert.deepEqual(world.inventory(), before);
    });
  });

  it('names a bucket that cannot be used, while the balancer and its other settings work', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    await world.start();
    const settings = {
      'access-log-enabled': 'true',
      'access-log-oos-bucket-name': 'missing',
      'connection-idle-timeout': '90',
    };
    assert.match(
      await world.refused('CloudRefused', { settings }),
      /InvalidConfigurationRequest.*bucket-name/s,
    );
    await eventually(async () => world.cloud.hasPath(addressOf(await world.kube.service('web')), 80));
    assert.equal(world.balancerOf().attributes.idleTimeout, 90);
  });
});
