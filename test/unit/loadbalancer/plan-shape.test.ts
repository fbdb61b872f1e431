import assert from 'node:assert/strict';
import { built, member, plan } from './fixture.ts';

const LOCAL = { externalTrafficPolicy: 'Local', healthCheckNodePort: 32000 };
const SHARED = 'ClusterServiceLoadBalancerHealthProbeMode = Shared';
const TLS_ON_443 = { 'ssl-cert': 'arn', 'ssl-ports': '443', 'backend-protocol': 'https' };

const protocolsOf = (given) =>
  plan(given).spec.listeners.map((each) => `${each.protocol}/${each.backendProtocol}`);

describe('the plan for a new classic balancer', () => {
  const NAMES = [
    ['aws', {}, ['a0123456789abcdef0123456789abcde']],
    ['osc', {}, ['0123456789abcdef0123456789abcdef']],
    ['osc', { 'osc:name-length': '10' }, ['0123456789']],
    ['osc', { 'osc:name': 'shop-front', 'osc:name-length': '5' }, ['shop']],
    ['osc', { 'osc:name': 'x'.repeat(40), 'osc:name-length': '64' }, ['x'.repeat(32)]],
    ['osc', { 'osc:name': 'left, right', 'osc:instances': '2' }, ['left', 'right']],
  ];
  for (const [cloud, settings, names] of NAMES) {
    it(`names it ${names.join(' and ')} as the Go controller would`, () => {
      const { all } = plan({ cloud, settings });
      assert.deepEqual(
        all('create-balancer').map(({ name }) => name),
        names,
      );
      assert.deepEqual(
        all('create-group').map(({ name }) => name),
        [`k8s-elb-${names[0]}`],
      );
    });
  }

  it("gives it the predecessors' tags, which a Service cannot override", () => {
    const settings = {
      'additional-resource-tags': 'kubernetes.io/service-name=a/b,OscK8sClusterID/other=owned,team=shop',
    };
    const { spec, reasons } = plan({ cloud: 'osc', settings });
    assert.deepEqual(
      Object.fromEntries([...spec.tags].filter(([key]) => !key.startsWith('outrigger.ccm/'))),
      {
        'OscK8sClusterID/demo': 'owned',
        'kubernetes.io/service-name': 'default/web',
        OscK8sService: 'web',
        team: 'shop',
      },
    );
    assert.deepEqual(reasons, ['IgnoredSetting']);
  });

  const LISTENERS = [
    ['', 'SSL/TCP', 'TCP/TCP'],
    ['tcp', 'SSL/TCP', 'TCP/TCP'],
    ['HTTP', 'HTTPS/HTTP', 'HTTP/HTTP'],
    ['https', 'HTTPS/HTTPS', 'TCP/TCP'],
    ['ssl', 'SSL/SSL', 'TCP/TCP'],
  ];
  for (const [backend, secure, plain] of LISTENERS) {
    it(`listens as ${secure} with a certificate and ${plain} without, for backend protocol "${backend}"`, () => {
      const settings = { 'backend-protocol': backend, 'ssl-cert': 'arn', 'ssl-ports': '443, port-444' };
      assert.deepEqual(protocolsOf({ ports: [443, 444, 80], settings }), [secure, secure, plain]);
    });
  }

  const PROBES = [
    ['the first node port', { ports: [81, 80] }, 'TCP:30081'],
    ['a plain first port plainly', { ports: [80, 443], settings: TLS_ON_443 }, 'TCP:30080'],
    ['a TLS first port with TLS', { ports: [443, 80], settings: TLS_ON_443 }, 'SSL:30443'],
    ['kube-proxy under the Local policy', { spec: LOCAL }, 'HTTP:32000/healthz'],
    [
      'the traffic port under Local on request',
      { spec: LOCAL, settings: { 'healthcheck-port': 'traffic-port' } },
      'HTTP:30080/healthz',
    ],
    ['the shared port', { config: SHARED }, 'HTTP:10256/healthz'],
    [
      'the configured shared port and path',
      {
        config: `${SHARED}\nClusterServiceSharedLoadBalancerHealthProbePort = 9\nClusterServiceSharedLoadBalancerHealthProbePath = /up`,
      },
      'HTTP:9/up',
    ],
    [
      "the Service's own port under Local in shared mode",
      { config: SHARED, spec: LOCAL },
      'HTTP:32000/healthz',
    ],
    [
      'an annotated path in shared mode',
      { config: SHARED, settings: { 'healthcheck-path': '/livez' } },
      'HTTP:10256/livez',
    ],
    ['the root for HTTP with no path', { settings: { 'healthcheck-protocol': 'https' } }, 'HTTPS:30080/'],
    [
      'by HTTP for a port with a path',
      { cloud: 'osc', settings: { 'healthcheck-port': '9', 'healthcheck-path': '/up' } },
      'HTTP:9/up',
    ],
  ];
  for (const [title, given, target] of PROBES) {
    it(`probes ${title}`, () =>
      assert.equal(plan(given).all('set-health-check')[0].healthCheck.target, target));
  }

  it('sends the PROXY header to the listed node ports only', () => {
    const { all } = plan({ cloud: 'osc', ports: [80, 443], settings: { 'osc:proxy-protocol': '30443' } });
    assert.deepEqual(
      all('set-backend-policies').map(({ port, policyNames }) => [port, ...policyNames]),
      [[30443, 'k8s-proxyprotocol-enabled']],
    );
  });

  it('registers the tagged, living, selected Nodes, and names one whose instance lacks the tag', () => {
    const labels = { tier: 'edge', gpu: 'any' };
    const members = [
      member('i-1', { labels }),
      member('i-2', { labels: { tier: 'edge' } }),
      member('i-3', { labels: { ...labels, tier: 'core' } }),
      member('i-4', { labels, excluded: true }),
      member('i-5', { labels, state: 'terminated' }),
      member('i-6', { labels, tags: {} }),
    ];
    const { all, text } = plan({ members, settings: { 'target-node-labels': 'tier=edge,gpu' } });
    assert.deepEqual(all('register')[0].instanceIds, ['i-1']);
    assert.match(text, /node-i-6.*kubernetes\.io\/cluster\/demo/);
  });
});

describe('the plan for a live classic balancer', () => {
  for (const cloud of ['aws', 'osc']) {
    const ours = built(cloud, { adopted: false });

    it(`is empty on ${cloud} when nothing has changed`, () => {
      const { kinds, reasons, ingress } = plan(ours);
      assert.deepEqual([kinds, reasons, ingress], [[], [], ours.ingress]);
    });

    it(`adds before it removes on ${cloud}`, () => {
      const { kinds, steps } = plan({ ...ours, ports: [81], members: [member('i-2')] });
      const isBefore = (first, second) =>
        kinds.includes(first) && kinds.indexOf(first) < kinds.indexOf(second);
      assert.ok(isBefore('authorize', 'revoke') && isBefore('register', 'deregister'), kinds.join());
      assert.ok(
        isBefore('add-listeners', 'set-health-check') && isBefore('set-health-check', 'remove-listeners'),
        kinds.join(),
      );
      assert.deepEqual(
        steps.filter(({ disruptive }) => disruptive).map(({ action }) => action.kind),
        ['remove-listeners', 'revoke'],
      );
    });

    it(`replaces a listener on its own port back to back on ${cloud}, after the rules, as disruptive`, () => {
      const { kinds, steps } = plan({
        ...ours,
        ports: [{ port: 80, nodePort: 31000 }],
        spec: { loadBalancerSourceRanges: ['10.0.0.0/8'] },
      });
      assert.deepEqual(kinds.slice(0, 4), ['authorize', 'revoke', 'remove-listeners', 'add-listeners']);
      assert.ok(steps[2].disruptive && steps[3].disruptive);
    });
  }

  it('keeps the Nodes that a new selector drops while the cloud lists none of their successors', () => {
    const given = { ...built('aws', { adopted: false }), settings: { 'target-node-labels': 'pool=edge' } };
    const kindsWith = (location) =>
      plan({ ...given, members: [member('i-1'), member('i-2', { labels: { pool: 'edge' }, location })] })
        .kinds;
    assert.deepEqual(kindsWith({ kind: 'absent', instanceId: 'i-2' }), []);
    assert.deepEqual(kindsWith(undefined), ['register']);
  });

  it('keeps a backend whose instance the cloud does not list', () => {
    const members = [member('i-1', { location: { kind: 'absent', instanceId: 'i-1' } }), member('i-2')];
    assert.deepEqual(plan({ ...built('aws', { adopted: false }), members }).kinds, ['register']);
  });
});
