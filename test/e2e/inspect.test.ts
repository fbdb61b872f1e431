import assert from 'node:assert/strict';
import { afterTest } from '../support/teardown.ts';
import { createBalancingWorld, tcp } from './balancers/fixture.ts';
import { createPolicyWorld } from './balancers/policy-fixture.ts';
import { assertIncludes, fieldsOf, wordsOf } from './compatibility/shapes.ts';
import { NASTY, readerKubeconfig, tool, toolJson } from './tools-fixture.ts';

const SLICES = '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices';
const LOCAL = { externalTrafficPolicy: 'Local' };
/** What scripts may read from every report. */
const FIELDS = wordsOf(`
  healthy:boolean service:string kind:string addresses[]:string ready:boolean paused:boolean deleting:boolean
  backends.registered:number backends.healthy:number links[].name:string links[].state:string
  links[].summary:string nodes[].name:string nodes[].instanceId:string nodes[].state:string
  settings[].name:string settings[].value:string settings[].origin:string
`);
const LINKS = wordsOf('address listener balancer-rules node-rules probe backends node-port endpoints');

/** Creates a Service that is ready, with one pod on the first Node. */
async function serveWithPod(world, { ready = true, ...options }) {
  const service = await world.serve(options);
  const { name } = service.metadata;
  await world.kube.request('POST', SLICES, {
    metadata: { name, labels: { 'kubernetes.io/service-name': name } },
    addressType: 'IPv4',
    ports: service.spec.ports.map((port) => ({ name: port.name, port: 8080 })),
    endpoints: [{ addresses: ['100.96.0.1'], nodeName: world.nodes[0].name, conditions: { ready } }],
  });
  afterTest(() => world.kube.request('DELETE', `${SLICES}/${name}`));
  return service;
}

function dropRules(group, isDropped = () => true) {
  group.rules = group.rules.filter((rule) => !isDropped(rule));
}

const statesOf = ({ links }) => Object.fromEntries(links.map(({ name, state }) => [name, state]));

/**
 * Serves a Service for each case, stops the controller, breaks each, and checks what inspect says.
 * A case is `[first broken link, what is said of it, how to break it, options of the Service]`.
 */
async function assertFinds(world, cases, common = {}) {
  const controller = await world.start();
  const rows = Object.entries(cases);
  const services = await Promise.all(
    rows.map(([name, row]) => serveWithPod(world, { name, ...common, ...row[3] })),
  );
  await controller.stop();
  for (const [index, [name, row]] of rows.entries())
    await row[2]?.(world.balancerOf(name), name, services[index]);
  const versions = async () =>
    (await world.kube.list('services')).map(({ metadata }) => metadata.resourceVersion);
  const before = await versions();
  world.takeWrites();

  await Promise.all(
    rows.map(async ([name, [link, said]]) => {
      const { code, healthy, firstBroken, links, stdout } = await toolJson(world, 'inspect', [
        `default/${name}`,
      ]);
      assert.deepEqual([name, code, healthy, firstBroken], [name, link ? 2 : 0, !link, link], stdout);
      assertIncludes(fieldsOf(JSON.parse(stdout)), FIELDS);
      assert.deepEqual(Object.keys(statesOf({ links })), LINKS);
      const shown = links.filter((each) => !link || each.name === link);
      assert.match(shown.map(({ summary, remedy }) => `${summary} ${remedy}`).join(' '), said);
      if (!link) assert.deepEqual(new Set(links.map(({ state }) => state)), new Set(['ok']), stdout);
    }),
  );
  assert.deepEqual(world.takeWrites(), []);
  assert.deepEqual(await versions(), before);
}

describe('outrigger inspect', () => {
  it('marks each link of a classic balancer as it is broken, and writes nothing', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { nodeGroup } = world.cluster;
    for (const { name } of world.nodes)
      await world.kube.patch('nodes', name, { metadata: { labels: { pool: 'main' } } });
    // An emulated Node answers on any port, so the breaks that make a real one fail its probe get this one.
    const { instance } = await world.joinNode({ tainted: false, labels: { pool: 'silent' } });
    instance.failsProbes = true;
    const silent = { settings: { 'target-node-labels': 'pool=silent' } };
    const cases = {
      sound: [undefined, /2 of 2 healthy.*1 of 1 ready/],
      address: [
        'address',
        /No balancer of this Service is behind.*check that it runs/,
        ({ name }) => world.cloud.state.balancers.delete(name),
      ],
      listener: [
        'listener',
        /no listener that forwards TCP 443/,
        (live) => live.listeners.pop(),
        { ports: [80, 443] },
      ],
      front: [
        'balancer-rules',
        /admits clients on TCP 80.*Remove the annotation outrigger.ccm\/paused/,
        (_, name) => {
          dropRules(world.groupsOf(name)[0]);
          return world.annotate({ 'outrigger.ccm/paused': 'true' }, name);
        },
      ],
      back: [
        'node-rules',
        RegExp(`${nodeGroup.id} admits the balancer on TCP 3\\d{4}.*2 of 2`),
        ({ groupIds }) => dropRules(nodeGroup, ({ source }) => groupIds.includes(source)),
      ],
      probe: [
        'probe',
        /TCP:9 asks a port that the Service does not have/,
        (live) => (live.healthCheck.target = 'TCP:9'),
        silent,
      ],
      backends: ['backends', /There is no backend.*should repair/, (live) => (live.instanceIds = [])],
      port: [
        'node-port',
        /Port 80 forwards to 3\d{4}, and the Service's node port is 30001/,
        (_, name) => world.setPorts(name, [{ port: 80, nodePort: 30001 }]),
        silent,
      ],
      pods: [
        'endpoints',
        /0 of 1 ready.*kubectl get pods -n default/,
        undefined,
        { ...silent, ready: false },
      ],
    };
    await assertFinds(world, cases, { settings: { 'target-node-labels': 'pool=main' } });
  });

  it("looks for an NLB's clients in the Nodes' rules when it has no group", async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { nodeGroup } = world.cluster;
    const dropMarked =
      (mark) =>
      ({ name }) =>
        dropRules(nodeGroup, ({ description }) => description?.endsWith(`${mark}=${name}`));
    const spec = { loadBalancerSourceRanges: ['192.0.2.0/24'] };
    await assertFinds(
      world,
      {
        sound: [
          undefined,
          /no security group, so the Nodes' rules decide/,
          undefined,
          { ports: [80, { port: 53, protocol: 'UDP' }] },
        ],
        listener: ['listener', /no listener that forwards TCP 80/, (live) => (live.listeners = [])],
        clients: ['node-rules', /admits clients on TCP 3\d{4}/, dropMarked('client')],
        probes: ['node-rules', /admits the probe on TCP 3\d{4}/, dropMarked('health')],
      },
      { settings: { type: 'nlb' }, spec },
    );
  });

  it('follows an LBU by its IP, and notices a narrowed rule', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const settings = { 'ingress-address': 'ip' };
    await assertFinds(
      world,
      {
        sound: [undefined, /^\d+\.\d+\.\d+\.\d+ \(internet-facing\)/],
        address: [
          'address',
          /shows [\d.]+, and its balancer is at/,
          (live) => (live.publicIp = '198.51.100.99'),
        ],
        narrowed: [
          'balancer-rules',
          /admits 0.0.0.0\/0 on TCP 80/,
          (_, name) => (world.groupsOf(name)[0].rules = [tcp(80, '10.0.0.0/8')]),
        ],
      },
      { settings },
    );
  });

  it('expects Nodes without pods to fail under the Local policy, and says why a Node is no backend', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const [first, second] = world.nodes;
    const labels = { 'node.kubernetes.io/exclude-from-external-load-balancers': '' };
    const excluded = await world.joinNode({ tainted: false, labels });
    second.instance.failsProbes = true;
    const controller = await world.start();
    const settings = { 'ssl-ports': `80${NASTY}` };
    await Promise.all([
      serveWithPod(world, { spec: LOCAL, settings: { 'connection-idle-timeout': '90' } }),
      serveWithPod(world, { name: 'other' }),
    ]);
    await controller.stop();
    await world.annotate(settings);
    world.cloud.calls.length = 0;

    const sound = await tool(world, 'inspect', ['web', '-n', 'default']);
    assert.equal(sound.code, 0, sound.output);
    assert.match(sound.stdout, /ok +backends +1 of 2 healthy/);
    assert.match(sound.stdout, RegExp(`1 idle +${second.name}`));
    assert.match(sound.stdout, RegExp(`1 left-out +${excluded.name}\n.*exclude-from-external`));
    assert.match(sound.stdout, /annotation +aws-load-balancer-connection-idle-timeout: "90"/);
    assert.match(sound.stdout, /ssl-ports: "80\\u001b\[2J/);
    assert.match(sound.stdout, /default +aws-load-balancer-healthcheck-unhealthy-threshold: 6\n/);
    assert.deepEqual(
      sound.stdout.split('\n').filter(({ length }) => length > 100),
      [],
    );
    assert.equal(world.cloud.calls.filter(({ action }) => action === 'DescribeInstanceHealth').length, 1);

    first.instance.failsProbes = true;
    const failing = await tool(world, 'inspect', ['web']);
    assert.equal(failing.code, 2, failing.output);
    assert.match(failing.stdout, /^> broken +backends +0 of 2 healthy/m);
    assert.match(failing.stdout, RegExp(`1 unhealthy +${first.name}\n.*does not answer`));
    assert.match(failing.stdout, /^Remedy: The Service has ready pods: check that kube-proxy runs/m);
  });

  it('calls unknown what a published policy and a narrow role cannot read, but fails on a read that fails', async () => {
    const world = await createPolicyWorld('aws-documented');
    const controller = await world.start();
    await serveWithPod(world, {});
    await controller.stop();

    const report = await toolJson(world, 'inspect', ['web'], { kubeconfig: await readerKubeconfig(world) });
    const { backends, endpoints, ...others } = statesOf(report);
    assert.deepEqual([report.code, backends, endpoints], [0, 'unknown', 'unknown'], report.stdout);
    assert.deepEqual(new Set(Object.values(others)), new Set(['ok']));
    assert.match(report.stdout, /DescribeInstanceHealth.*list.*endpointslices/s);
    assert.deepEqual(
      report.nodes.map(({ state }) => state),
      ['unknown', 'unknown'],
    );

    world.cloud.policy = undefined;
    world.cloud.faults.fail('DescribeInstanceHealth', 'ValidationError');
    const failed = await tool(world, 'inspect', ['web']);
    assert.equal(failed.code, 1, failed.output);
    assert.match(failed.stdout, /read failed.*ValidationError.*No verdict/s);
  });

  it('refuses bad input with the remedy', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.createService({ name: 'checkout', namespace: 'shop' });
    await world.createService({ name: 'inner', spec: { type: 'ClusterIP' } });
    const cases = [
      [[], /Name a Service/],
      [[`a/b/${NASTY}`], /names no Service: write NAMESPACE\/NAME/],
      [['shop/web', '-n', 'other'], /not in the namespace other/],
      [['chekout'], /There is no Service default\/chekout. Did you mean shop\/checkout\?/],
      [['inner'], /does not serve default\/inner. Its type is ClusterIP/],
    ];
    await Promise.all(
      cases.map(async ([args, message]) => {
        const { code, error } = await toolJson(world, 'inspect', args);
        assert.equal(code, 1);
        assert.match(error, message);
      }),
    );
  });
});
