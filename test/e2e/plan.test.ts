import assert from 'node:assert/strict';
import { stringify } from 'yaml';
import { unique } from '../../src/base/lists.ts';
import { describeChange } from '../../src/loadbalancer/steps/describe.ts';
import { eachCloud, eventually, runOutrigger, scratchFile } from '../support/rig.ts';
import { annotated, createBalancingWorld } from './balancers/fixture.ts';
import { NASTY, readerKubeconfig, tool, toolJson } from './tools-fixture.ts';

const ROUTES_AND_TAGS = ['--cluster-cidr=100.64.0.0/16', '--controllers=*,tagging', '--tags=team=blue'];
const ON_SERVICE = ['hold-service', 'release-service', 'set-ingress'];

const stepsOf = (items, ...kinds) =>
  items.filter(({ kind }) => kinds.includes(kind)).flatMap(({ steps }) => steps);
const actionsOf = (steps, kind) => steps.map(({ action }) => action).filter((action) => action.kind === kind);
const lacking = (these, those) => these.filter((item) => !those.includes(item)).sort();

function rulesIn({ state }) {
  return [...state.groups.values()].flatMap(({ id, rules }) => rules.map((rule) => ruleFact(id, rule)));
}

function ruleFact(groupId, { protocol, fromPort, source }) {
  return `${groupId} ${protocol} ${protocol === '-1' ? '' : fromPort} ${source}`;
}

function routesIn({ routeTable }) {
  return routeTable.routes.map(({ destination, instanceId }) => `${destination} ${instanceId}`);
}

/** One fact for each backend, since the controller batches them as the Nodes become known. */
function factsOf(kind, text) {
  if (/register/.test(kind))
    return text.match(/\bi-\w+/g).map((id) => `${kind} ${id} ${text.split(' ').at(-1)}`);
  // Rules are compared in the cloud. The record of them is rewritten once for each batch.
  if (['authorize', 'revoke'].includes(kind) || /own tags.* security group demo-nodes/.test(text)) return [];
  // Whether a new group is named by its symbol or its ID depends on which Service made it.
  return [
    `${kind}: ${kind === 'set-groups' ? text.replace(/(, \S+)+$/, (ids) => ids.replace(/[^, ]+/g, 'another')) : text}`,
  ];
}

/** A cluster that has drifted since the controller last ran. */
async function driftedWorld(dialect) {
  const world = await createBalancingWorld({ dialect });
  const nlb = dialect === 'aws' ? { type: 'nlb' } : {};
  const controller = await world.start();
  await Promise.all([
    world.serve({ ports: [80, 81] }),
    world.serve({ name: 'leaving', settings: nlb }),
    world.serve({ name: 'stream', settings: nlb }),
    world.serve({ name: 'stripped' }),
  ]);
  await controller.stop();

  await world.setPorts('web', [{ port: 80, nodePort: 30999 }, 443]);
  await world.annotate({ 'connection-idle-timeout': '90', 'additional-resource-tags': 'team=red' });
  await world.setRanges(['192.0.2.0/24'], 'stream');
  await world.createService({ name: 'new', namespace: 'shop', annotations: annotated(nlb) });
  await world.kube.delete('services', 'leaving');
  world.cloud.state.balancers.delete(world.balancerOf('stripped').name);
  await world.kube.patch('services', 'stripped', { metadata: { finalizers: null } });
  await world.deleteService('stripped');

  const [staying, dead] = world.nodes;
  world.cloud.setInstanceState(dead.instance.id, 'terminated');
  await world.setNodeReady(dead.name, false);
  const joining = await world.joinNode();
  await world.kube.patch('nodes', joining.name, { spec: { podCIDRs: ['100.64.1.0/24'] } });
  world.cluster.routeTable.routes.push({ destination: '100.64.9.0/24', instanceId: staying.instance.id });
  return Object.assign(world, { staying, dead, joining });
}

describe('outrigger plan', () => {
  eachCloud((dialect) => {
    it('writes nothing, and the controller then makes exactly the changes that it showed', async () => {
      const world = await driftedWorld(dialect);
      const { cloud, cluster, kube, joining, dead } = world;
      const kubeconfig = await readerKubeconfig(world);
      const args = [...ROUTES_AND_TAGS, `--shared-backend-security-group=${dialect === 'osc'}`];
      const [rulesBefore, routesBefore] = [rulesIn(cloud), routesIn(cluster)];
      const labelsBefore = (await kube.node(joining.name)).metadata.labels;
      world.takeWrites();

      const plan = await toolJson(world, 'plan', [...args, '--leader-elect=true'], { kubeconfig });
      assert.equal(plan.code, 2, plan.output);
      assert.deepEqual(world.takeWrites(), []);

      const controller = await world.startSweeping({ args });
      await world.ready('shop/new');
      await eventually(
        async () => !(await kube.find('services', 'leaving')) && !(await kube.find('nodes', dead.name)),
      );
      await world.sweeps();
      const after = await toolJson(world, 'plan', args, { kubeconfig });
      assert.deepEqual([after.code, stepsOf(after.items, 'Service', 'Shared', 'Node', 'Routes')], [0, []]);

      const inCloud = stepsOf(plan.items, 'Service', 'Shared').filter(
        ({ action }) => !ON_SERVICE.includes(action.kind),
      );
      const taken = controller.logs.filter(({ level, step }) => level === 'info' && typeof step === 'string');
      assert.deepEqual(
        // Each Service logs the creation of the group that they share, which happens once.
        unique(taken.flatMap(({ step, msg }) => factsOf(step, msg))).sort(),
        inCloud.flatMap((step) => factsOf(step.action.kind, describeChange(step))).sort(),
      );

      const idOf = (word) =>
        [...cloud.state.groups.values()].find(({ name }) => word === `<${name}>`)?.id ?? word;
      const plannedRules = (kind) =>
        actionsOf(inCloud, kind).flatMap(({ groupId, rules }) =>
          rules.map((rule) => ruleFact(idOf(groupId), { ...rule, source: idOf(rule.source) })),
        );
      const ofGroupsThatStay = rulesBefore.filter((fact) => cloud.state.groups.has(fact.split(' ')[0]));
      assert.deepEqual(lacking(rulesIn(cloud), rulesBefore), plannedRules('authorize').sort());
      assert.deepEqual(lacking(ofGroupsThatStay, rulesIn(cloud)), plannedRules('revoke').sort());

      const routing = stepsOf(plan.items, 'Routes');
      assert.deepEqual(
        lacking(routesIn(cluster), routesBefore),
        actionsOf(routing, 'create-route').map(
          ({ destination, target }) => `${destination} ${target.instanceId}`,
        ),
      );
      assert.deepEqual(
        lacking(routesBefore, routesIn(cluster)).map((route) => route.split(' ')[0]),
        actionsOf(routing, 'delete-route').map(({ destination }) => destination),
      );

      const stepsFor = (name) => plan.items.find((item) => item.name === name).steps;
      const node = await kube.node(joining.name);
      const labels = actionsOf(stepsFor(joining.name), 'set-label').map(({ key, value }) => [key, value]);
      assert.deepEqual(node.metadata.labels, { ...labelsBefore, ...Object.fromEntries(labels) });
      assert.deepEqual(
        node.status.addresses,
        actionsOf(stepsFor(joining.name), 'set-addresses')[0].addresses,
      );
      assert.equal(node.spec.providerID, actionsOf(stepsFor(joining.name), 'set-provider-id')[0].providerID);
      assert.deepEqual(actionsOf(stepsFor(joining.name), 'tag-instance')[0].tags, {
        team: joining.instance.tags.team,
      });
      assert.equal(actionsOf(stepsFor(dead.name), 'delete-node').length, 1);

      const disruptive = (name) =>
        stepsFor(name).flatMap((step) => (step.disruptive ? step.action.kind : []));
      assert.deepEqual(disruptive('default/web'), [
        'remove-listeners',
        'add-listeners',
        'remove-listeners',
        'revoke',
      ]);
      assert.match(disruptive('default/leaving').join(), /^delete-(network-)?balancer$/);
      assert.deepEqual(disruptive('shop/new'), []);
    });
  });

  it('shows bookkeeping apart, previews manifests, and tells what a rollback needs', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const controller = await world.start();
    const [service] = await Promise.all([
      world.serve(),
      world.serve({
        name: 'named',
        settings: { name: 'shopfront', 'outrigger.ccm/deletion-policy': 'retain' },
      }),
    ]);
    await controller.stop();
    // As a Go controller leaves it.
    delete world.balancerOf().tags['outrigger.ccm/memory'];
    world.takeWrites();

    const manifest = (name, settings, ports = [{ name: 'port-80', port: 80 }]) =>
      stringify({
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name, annotations: annotated(settings) },
        spec: { type: 'LoadBalancer', ports },
      });
    const edit = manifest('web', { 'connection-idle-timeout': '90' });
    const files = (...documents) => ['-f', scratchFile('service.yaml', documents.join('---\n'))];
    const [takeover, preview, refused, rollback] = await Promise.all([
      tool(world, 'plan'),
      tool(world, 'plan', files(edit, 'kind: Deployment\n', manifest('new', {})), {
        env: { FORCE_COLOR: '1' },
      }),
      tool(
        world,
        'plan',
        files(manifest('web', { 'connection-idle-timeout': NASTY, [`x${NASTY.replace('\n', '')}`]: '1' })),
      ),
      toolJson(world, 'plan', ['--rollback']),
    ]);

    assert.equal(takeover.code, 0, takeover.output);
    assert.match(
      takeover.stdout,
      /^Bookkeeping.*\n {2}Service default\/web: Outrigger's own tags on load balancer/,
    );
    assert.match(takeover.stdout, /No changes\. Checked 2 Services and 2 Nodes\.\n$/);

    assert.equal(preview.code, 2, preview.output);
    assert.ok(preview.stdout.includes('\u001b[1mService default/new\u001b[22m'));
    const [, ofWeb, ofNew] = preview.stdout.split(/Service default\/\w+/);
    assert.match(ofWeb, /60.* -> .*90/);
    assert.ok(!ofWeb.includes('listener'), `port 80 keeps ${service.spec.ports[0].nodePort}: ${ofWeb}`);
    assert.match(ofNew, /load balancer a\w+: internet-facing[^]*will choose node ports/);
    assert.doesNotMatch(preview.stdout, /default\/named/);

    assert.equal(refused.code, 1);
    assert.match(refused.stdout, /problem InvalidAnnotation: aws-load-balancer-connection-idle-timeout is/);
    assert.match(refused.stdout, /aws-load-balancer-x\\u001b\[2J\\u009b31m\\u202e is unknown/);

    assert.equal(rollback.code, 2);
    assert.deepEqual(
      rollback.services.map(({ name }) => name),
      ['default/named'],
    );
    assert.match(
      rollback.services[0].obstacles.map(({ problem }) => problem).join(),
      /named shopfront.*deletion-policy/,
    );
    assert.deepEqual(world.takeWrites(), []);
    assert.deepEqual((await world.kube.service('web')).metadata.annotations, service.metadata.annotations);

    await world.annotate({ 'connection-idle-timeout': '90', 'outrigger.ccm/paused': 'true' });
    world.cloud.faults.deny('DescribeLoadBalancerAttributes');
    const partial = await toolJson(world, 'plan');
    assert.equal(partial.code, 1);
    assert.deepEqual(
      partial.items.map(({ name, steps, remarks }) => [name, steps, remarks.map(({ reason }) => reason)]),
      [
        ['default/named', [], ['AccessDenied']],
        ['default/web', [], ['Paused']],
      ],
    );
  });

  it('fails at once, with the remedy, when the API server is out of reach', async () => {
    const args = ['plan', '--cloud-provider=aws', '--master=http://127.0.0.1:1', '--output=json'];
    const { code, stdout, stderr } = await runOutrigger(args);
    assert.equal(code, 1);
    assert.match(stderr, /^outrigger: Cannot list (nodes|services)\..*Check the address of the API server/m);
    assert.match(JSON.parse(stdout).error, /^Cannot list/);
  });
});
