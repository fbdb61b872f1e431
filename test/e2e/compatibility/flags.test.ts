import assert from 'node:assert/strict';
import { runOutrigger } from '../../support/rig.ts';
import { wordsOf } from './shapes.ts';

const CONTROLLER_FLAGS = wordsOf(`
  --cloud-provider=aws --cloud-config=file --cluster-name=name --credentials-secret=kube-system/keys
  --oapi-rate-limit=1 --kubeconfig=file --master=https://127.0.0.1:1 --use-service-account-credentials
  --controllers=*,-route --cloud-resync-period=10s --concurrent-service-syncs=1
  --extra-loadbalancer-tags=a=b --pause-load-balancers --shared-backend-security-group
  --node-monitor-period=10s --node-status-update-frequency=10s --extra-node-labels=a=b
  --configure-cloud-routes --cluster-cidr=100.96.0.0/16 --route-reconciliation-period=10s --tags=a=b
  --resources=instance --tagging-controller-rate-limit=1 --tagging-controller-burst-limit=1
  --tagging-controller-concurrent-node-syncs=1 --tagging-controller-enable-batching --leader-elect
  --leader-elect-lease-duration=10s --leader-elect-renew-deadline=10s --leader-elect-retry-period=10s
  --leader-elect-resource-name=name --leader-elect-resource-namespace=name
  --leader-elect-resource-lock=leases --enable-leader-migration --leader-migration-config=file
  --secure-port=1 --bind-address=127.0.0.1 --tls-cert-file=file --tls-private-key-file=file --cert-dir=dir
  --tls-sni-cert-key=a.crt,a.key --tls-min-version=VersionTLS12
  --tls-cipher-suites=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 --tls-curve-preferences=23 --client-ca-file=file
  --authentication-skip-lookup --authentication-kubeconfig=file --authorization-kubeconfig=file
  --authorization-always-allow-paths=/healthz --authentication-token-webhook-cache-ttl=10s
  --authorization-webhook-cache-authorized-ttl=10s --authorization-webhook-cache-unauthorized-ttl=10s --v=1
  --version --cidr-allocator-type=1 --allocate-node-cidrs --external-cloud-volume-plugin=1
  --node-sync-period=1 --allow-untagged-cloud --concurrent-node-syncs=1 --concurrent-node-status-updates=1
  --controller-start-interval=1 --min-resync-period=1 --feature-gates=1 --kube-api-qps=1 --kube-api-burst=1
  --kube-api-content-type=1 --oapi-retry-count=1 --oapi-retry-wait-min=1 --oapi-retry-wait-max=1
  --http2-max-streams-per-connection=1 --disable-http2-serving --permit-port-sharing
  --permit-address-sharing --profiling --contention-profiling --authentication-tolerate-lookup-failure
  --requestheader-client-ca-file=1 --requestheader-allowed-names=1 --requestheader-username-headers=1
  --requestheader-uid-headers=1 --requestheader-group-headers=1 --requestheader-extra-headers-prefix=1
  --webhooks=1 --webhook-bind-address=1 --webhook-secure-port=1 --webhook-cert-dir=1
  --webhook-tls-cert-file=1 --webhook-tls-private-key-file=1 --webhook-tls-cipher-suites=1
  --webhook-tls-curve-preferences=1 --webhook-tls-min-version=1 --webhook-tls-sni-cert-key=1
  --webhook-disable-http2-serving --vmodule=1 --logging-format=1 --log-flush-frequency=1
  --log-text-info-buffer-size=1 --log-json-info-buffer-size=1 --log-text-split-stream
  --log-json-split-stream -v=2`);

const COMMAND_FLAGS = {
  plan: '--filename=file -f file --namespace=name -n name --rollback --predecessor=0.x --output=text -o json',
  doctor: '--filename=file -f file --namespace=name -n name --offline --strict --output=text -o json',
  orphans: '--delete --yes -y --wait=10s --output=text -o json',
  'label-node': '--wait --kubeconfig=file --master=https://127.0.0.1:1 --v=2',
};

describe('the flags of release 0.1.0', () => {
  // Every flag is parsed before --help is acted on, and nothing else is run.
  it('are all still accepted', async () => {
    const [unknown, ...results] = await Promise.all([
      runOutrigger(['--help', '--no-such-flag']),
      runOutrigger(['--help', ...CONTROLLER_FLAGS]),
      ...Object.entries(COMMAND_FLAGS).map(([command, flags]) =>
        runOutrigger([command, '-h', ...wordsOf(flags)]),
      ),
    ]);

    assert.equal(unknown.code, 1);
    for (const { code, stderr } of results) assert.equal(code, 0, stderr);
  });
});
