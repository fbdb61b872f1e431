import assert from 'node:assert/strict';
import { chooseControllers } from '../../../src/cli/controllers/choice.ts';
import { CONTROLLERS } from '../../../src/cli/controllers/table.ts';
import { parseFlags } from '../../../src/cli/flags/parser.ts';
import { FLAGS } from '../../../src/cli/flags/flags.ts';
import { planMigration } from '../../../src/cli/controllers/migration.ts';
import { scratchFile } from '../../support/scratch.ts';

const aliases = (entries) => entries.map(({ alias }) => alias).join();

describe('--controllers', () => {
  for (const [value, expected] of [
    ['*', 'cloud-node,cloud-node-lifecycle,service,route'],
    ['*,-node-route-controller,tagging', 'cloud-node,cloud-node-lifecycle,service,tagging'],
    ['-route', ''],
    ['service,-service-lb-controller', 'service'],
  ]) {
    it(`reads ${value}`, () => assert.equal(aliases(chooseControllers(value.split(','))), expected));
  }

  it('refuses an unknown name', () =>
    assert.throws(() => chooseControllers(['-routes']), /Did you mean route\?/));
});

describe('leader migration', () => {
  const plan = (yaml: string) => planMigration(CONTROLLERS, scratchFile('migration.yaml', yaml));

  it('moves the controllers that kube-controller-manager has', async () => {
    assert.equal(
      aliases((await planMigration(CONTROLLERS, undefined)).migrating),
      'cloud-node-lifecycle,service,route',
    );
  });

  it('follows a config in any spelling', async () => {
    const { leaseName, migrating, elsewhere } = await plan(`leaderName: move
controllerLeaders:
  - { name: service-controller, component: '*' }
  - { name: cloud-node-lifecycle, component: cloud-controller-manager }
  - { name: node-route-controller, component: kube-controller-manager }
  - { name: nodeipam, component: '*' }`);
    assert.deepEqual(
      [leaseName, aliases(migrating), aliases(elsewhere)],
      ['move', 'cloud-node-lifecycle,service', 'route'],
    );
  });

  for (const [yaml, message] of [
    ['{', /not YAML/],
    ['', /leaderName/],
    ['leaderName: a\nresourceLock: endpoints', /resourceLock/],
    ['leaderName: a\ncontrollerLeaders: [route]', /controllerLeaders/],
  ]) {
    it(`refuses ${JSON.stringify(yaml)}`, () => assert.rejects(plan(yaml), message));
  }
});

describe("the Go controllers' flags", () => {
  const accepted =
    `allocate-node-cidrs allow-untagged-cloud authentication-kubeconfig=f authentication-skip-lookup
    authentication-token-webhook-cache-ttl=1s authentication-tolerate-lookup-failure
    authorization-always-allow-paths=/a authorization-kubeconfig=f authorization-webhook-cache-authorized-ttl=1s
    authorization-webhook-cache-unauthorized-ttl=1s bind-address=:: cert-dir=d cidr-allocator-type=CloudAllocator
    client-ca-file=f cloud-config=f cloud-provider=aws cluster-cidr=10.0.0.0/8 cluster-name=c
    concurrent-node-status-updates=0 concurrent-node-syncs=1 concurrent-service-syncs=1 configure-cloud-routes
    contention-profiling controller-start-interval=0 controllers=* disable-http2-serving enable-leader-migration
    external-cloud-volume-plugin=aws extra-loadbalancer-tags=a=b extra-node-labels=a=b feature-gates=A=true help
    http2-max-streams-per-connection=1 kube-api-burst=30 kube-api-content-type=a/b kube-api-qps=0.5 kubeconfig=f
    leader-elect leader-elect-lease-duration=137s leader-elect-renew-deadline=107s leader-elect-resource-lock=leases
    leader-elect-resource-name=a leader-elect-resource-namespace=a leader-elect-retry-period=26s
    leader-migration-config=f log-flush-frequency=5s log-json-info-buffer-size=1Ki log-json-split-stream
    log-text-info-buffer-size=0 log-text-split-stream logging-format=json master=m min-resync-period=12h
    node-monitor-period=5s node-status-update-frequency=5m node-sync-period=0 oapi-rate-limit=auto oapi-retry-count=5
    oapi-retry-wait-max=30s oapi-retry-wait-min=1s permit-address-sharing permit-port-sharing profiling
    requestheader-allowed-names=a requestheader-client-ca-file=f requestheader-extra-headers-prefix=a
    requestheader-group-headers=a requestheader-uid-headers=a requestheader-username-headers=a resources=instance
    route-reconciliation-period=10s secure-port=0 tagging-controller-burst-limit=1
    tagging-controller-concurrent-node-syncs=1 tagging-controller-enable-batching tagging-controller-rate-limit=0.5
    tags=a=b tls-cert-file=f tls-cipher-suites=a tls-curve-preferences=23 tls-min-version= tls-private-key-file=f
    tls-sni-cert-key=a,b use-service-account-credentials v=2 version vmodule=a=1 webhook-bind-address=::
    webhook-cert-dir=d webhook-disable-http2-serving webhook-secure-port=0 webhook-tls-cert-file=f
    webhook-tls-cipher-suites=a webhook-tls-curve-preferences=23 webhook-tls-min-version=a
    webhook-tls-private-key-file=f webhook-tls-sni-cert-key=a,b webhooks=*`.split(/\s+/);

  it('are all accepted', () => {
    for (const arg of accepted) assert.ok(arg.split('=')[0] in parseFlags(FLAGS, [`--${arg}`]));
  });
});
