import assert from 'node:assert/strict';
import { evaluate } from '../../../src/loadbalancer/evaluate.ts';
import { built, group, inputsOf, OURS, plan, subnet, tcp } from './fixture.ts';

const UDP = { ports: [{ port: 53, protocol: 'UDP' }] };
const LOCAL = { spec: { externalTrafficPolicy: 'Local', healthCheckNodePort: 32000 } };
const OSC = { cloud: 'osc' };
const SHARED = { config: 'ClusterServiceLoadBalancerHealthProbeMode = Shared' };
const nlb = (settings) => ({ type: 'nlb', ...settings });
const isBuilt = ({ kinds }) => kinds.some((kind) => /^create-(network-)?balancer$/.test(kind));

describe('a manifest that a Go controller builds', () => {
  it('is built here too, with a notice', () => {
    for (const [settings, message, given] of [
      [nlb({ 'backend-protocol': 'udp' }), /backend-protocol is "udp"/, UDP],
      [nlb({ 'backend-protocol': 'tls', 'ssl-cert': 'arn' }), /backend-protocol is "tls"/],
      [{ 'backend-protocol': 'grpc' }, /backend-protocol is "grpc"/],
      [{ name: 'my_shop.example' }, /name is "my_shop/],
      [{ name: 'a,b' }, /write one name/],
      [nlb({ name: 'internal-shop' }), /may not start with internal-/],
      [{ 'osc:name-length': 'long' }, /name-length/, OSC],
      [{ 'access-log-enabled': 'true' }, /needs a bucket/, OSC],
      [nlb({ 'proxy-protocol': 'true' }), /proxy-protocol is "true"/],
      [
        nlb({ 'proxy-protocol': '*', 'target-group-attributes': 'proxy_protocol_v2.enabled=false' }),
        /header off/,
      ],
      [nlb({ 'healthcheck-interval': '5', 'healthcheck-timeout': '10' }), /at most 5/],
      [nlb({ 'healthcheck-timeout': '1' }), /timeout is "1"/],
      [nlb({}), /no subnet has an IPv6 range/, { spec: { ipFamilies: ['IPv4', 'IPv6'] } }],
      [nlb({ 'ip-address-type': 'dualstack' }), /cannot pass UDP/, UDP],
      [nlb({ 'ip-address-type': 'dualstack-without-public-ipv4' }), /ip-address-type is/],
      [{ 'healthcheck-path': 'healthz' }, /path is "healthz"/],
      [{ 'ssl-ports': '443 8443' }, /ssl-ports is/],
      [{ 'connection-draining-timeout': '0' }, /draining-timeout is/],
      [{ 'access-log-s3-bucket-name': '<your bucket>' }, /bucket-name is/],
      [nlb({ 'nlb-target-type': 'ip' }), /target-type is unknown here and has no effect: remove it/],
      [{ 'osc:public-ip-id': 'eipalloc-1' }, /mean osc-load-balancer-ip-id\?/, OSC],
      [{ 'idle-timeout': '90' }, /mean aws-load-balancer-connection-idle-timeout\?/],
    ]) {
      const result = plan({ settings, ...given });
      assert.deepEqual([isBuilt(result), result.problems], [true, []], JSON.stringify(settings));
      assert.match(result.text, message);
    }
  });

  it('is refused if the Go controller refuses it too, or if more would be exposed', () => {
    for (const settings of [
      { 'connection-idle-timeout': '60s' },
      { 'connection-draining-timeout': '60s' },
      { 'backend-protocol': 'tls', 'ssl-cert': 'arn' },
      { 'ssl-ports': '443 8443', 'ssl-cert': 'arn' },
      { 'ssl-cert': 'first,second' },
      { 'proxy-protocol': 'true' },
      { 'access-log-enabled': 'true' },
      { 'healthcheck-interval': '5', 'healthcheck-timeout': '10' },
      { scheme: 'private' },
      nlb({ 'target-group-attributes': 'slow_start.duration_seconds=30' }),
      nlb({ 'target-group-attributes': 'stickiness.type=lb_cookie' }),
    ])
      assert.deepEqual(plan({ settings }).kinds, [], JSON.stringify(settings));
  });

  it('gets a probe that can pass, or a warning', () => {
    const probeOf = (given) => {
      const { all, text } = plan(given);
      const { protocol, port, path = '' } = all('create-target-group')[0]?.spec.healthCheck ?? {};
      return `${all('set-health-check')[0]?.healthCheck.target ?? `${protocol}:${port}${path}`} ${text}`.trim();
    };
    const tlsToNodes = { 'ssl-cert': 'arn', 'backend-protocol': 'ssl', 'healthcheck-path': '/up' };
    const proxied = { 'proxy-protocol': '*' };
    const remedy = { 'healthcheck-protocol': 'TCP', 'healthcheck-port': 'traffic-port' };
    for (const [settings, given, expected] of [
      [nlb({}), UDP, /^TCP:10256$/],
      [nlb({ 'healthcheck-port': 'traffic-port' }), UDP, /UDP port cannot be probed/],
      [nlb(proxied), LOCAL, /^HTTP:32000\/healthz .*PROXY header.*to TCP and .*to traffic-port/],
      [nlb({ ...proxied, ...remedy }), LOCAL, /^TCP:traffic-port$/],
      [nlb({ 'target-group-attributes': 'proxy_protocol_v2.enabled=true' }), SHARED, /PROXY header/],
      [
        nlb({ 'ssl-cert': 'arn', 'backend-protocol': 'ssl', 'healthcheck-path': '/up' }),
        {},
        /^HTTPS:traffic-port\/up$/,
      ],
      [nlb({ 'ssl-cert': 'arn', 'backend-protocol': 'ssl' }), {}, /^TCP:traffic-port$/],

      [nlb({ 'ssl-cert': 'arn', 'healthcheck-path': '/up' }), { ports: [443] }, /^HTTP:traffic-port\/up$/],
      [
        nlb({ 'healthcheck-port': '15021' }),
        { ports: [{ port: 15021, nodePort: 31021 }] },
        /node port 31021/,
      ],
      [
        nlb({ 'healthcheck-path': '/up' }),
        SHARED,
        /^HTTP:10256\/healthz .*not a path that kube-proxy serves/,
      ],
      [{ 'healthcheck-path': '/up' }, SHARED, /^HTTP:10256\/healthz .*to traffic-port/],
      [{ 'healthcheck-path': '/up', 'healthcheck-port': 'traffic-port' }, SHARED, /^HTTP:30080\/up$/],
      [{ 'healthcheck-protocol': 'HTTP', 'healthcheck-port': '10256' }, {}, /^HTTP:10256\/healthz$/],
      [{ 'healthcheck-path': '/up' }, LOCAL, /^HTTP:32000\/up$/],
      [{ 'healthcheck-path': '/livez?verbose' }, SHARED, /^HTTP:10256\/livez\?verbose$/],
      [{ ...tlsToNodes, 'healthcheck-port': 'traffic-port' }, SHARED, /^HTTPS:30080\/up$/],
      [nlb({ ...tlsToNodes, 'healthcheck-port': 'traffic-port' }), LOCAL, /^HTTPS:traffic-port\/up$/],
      [tlsToNodes, LOCAL, /^HTTP:32000\/up$/],
      [
        nlb({ 'healthcheck-protocol': 'HTTP', 'healthcheck-path': '/up' }),
        UDP,
        /^HTTP:10256\/healthz .*remove it\.$/,
      ],
      [proxied, LOCAL, /^HTTP:32000\/healthz$/],
      [{ 'healthcheck-protocol': 'https' }, LOCAL, /does not speak TLS/],
      [
        { 'ssl-cert': 'arn', 'backend-protocol': 'https', 'healthcheck-path': '/up' },
        {},
        /^HTTPS:30080\/up$/,
      ],
    ])
      assert.match(probeOf({ settings, ...given }), expected);
  });

  it('gets the subnets that are meant for it', () => {
    const tagged = subnet('subnet-a2', { isPrivate: true, tags: { ...OURS, 'kubernetes.io/role/elb': '1' } });
    const chosen = (subnets, gatewayId = 'nat-1') => {
      const inputs = inputsOf({ subnets });
      inputs.observed.routeTables.get('rtb-main').routes[0].gatewayId = gatewayId;
      return evaluate(inputs).steps.flatMap(({ action }) => action.spec?.subnetIds ?? []);
    };
    assert.deepEqual(chosen([subnet('subnet-a1', { isPrivate: true }), tagged], 'tgw-1'), ['subnet-a2']);
    assert.deepEqual(chosen([subnet('subnet-a1'), tagged], 'vpce-1'), ['subnet-a2']);
    assert.deepEqual(chosen([subnet('subnet-a1'), tagged]), ['subnet-a1']);
    assert.deepEqual(chosen([subnet('subnet-a1', { isOnOutpost: true }), subnet('subnet-a2')]), [
      'subnet-a2',
    ]);
  });
});

describe("a probe of a Node's own service", () => {
  const outcome = (port, given) => {
    const { all, reasons, ruleClaims } = plan(given);
    const has = (rules) => rules.some(({ fromPort }) => fromPort === port);
    return {
      opens: has(all('open').flatMap(({ rules }) => rules)),
      keeps: has([...ruleClaims.needs.values()].flat()),
      isTold: reasons.includes('ProbePortClosed'),
    };
  };
  const CLOSED = { opens: false, keeps: false, isTold: true };
  const OPENED = { opens: true, keeps: true, isTold: false };
  const probing = (port) => ({ settings: nlb({ 'healthcheck-port': String(port) }) });
  const admitting = (source) => ({ groups: [group('sg-nodes', { tags: OURS, rules: [tcp(22, source)] })] });

  it('opens nothing behind an NLB, unless the operator lists the port', () => {
    for (const port of [22, 3389, 2379, 6443, 10250, 10259])
      assert.deepEqual(outcome(port, probing(port)), CLOSED);
    assert.deepEqual(outcome(22, { ...probing(22), options: { allowedProbePorts: [22] } }), OPENED);
    assert.deepEqual(outcome(10256, probing(10256)), OPENED);
  });

  it('keeps a rule that exists, and is no problem where a wider one admits it', () => {
    const quiet = { opens: false, isTold: false };
    assert.deepEqual(outcome(22, { ...probing(22), ...admitting('10.0.0.0/24') }), { ...quiet, keeps: true });
    assert.deepEqual(outcome(22, { ...probing(22), ...admitting('10.0.0.0/8') }), { ...quiet, keeps: false });
  });

  it('opens nothing behind an LBU whose Nodes admit it port by port, even while its settings are frozen', () => {
    const healthCheck = { ...built('osc').balancers[0].healthCheck, target: 'TCP:22' };
    const live = built('osc', { nodeRules: [tcp(30080, 'sg-web')], balancer: { healthCheck } });
    for (const more of [{}, { 'connection-idle-timeout': '60s' }])
      assert.deepEqual(outcome(22, { ...live, settings: { 'healthcheck-port': '22', ...more } }), CLOSED);
  });
});
