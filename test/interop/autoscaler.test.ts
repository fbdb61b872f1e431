// grpcurl plays the cluster-autoscaler, and the test plays the pool controller.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { basename, dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import protobuf from 'protobufjs';
import { parseAllDocuments } from 'yaml';
import { freePort } from '../../sandbox/processes/ports.ts';
import { NO_CAPACITY } from '../../src/pools/api/machines.ts';
import { MACHINE_FINALIZER, POOL_FINALIZER } from '../../src/pools/api/types.ts';
import { PROTO } from '../../src/pools/autoscaler/protocol.ts';
import { tokenWith, rule } from '../e2e/kube-accounts.ts';
import { apply, tokenOf } from '../support/chart.ts';
import { Outrigger } from '../support/controller.ts';
import { findTool, launch, needsTools, ROOT } from '../support/delivery-tools.ts';
import { installPoolCrds, usePoolCrds } from '../support/pool-crds.ts';
import { afterTest, createKubeWorld, eventually, runOutrigger, scratchFile } from '../support/rig.ts';

const SERVICE = 'clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider';
const MACHINES_PATH = '/apis/outrigger.ccm/v1alpha1/namespaces/kube-system/machines';
const namespace = 'kube-system';
const EXAMPLE = parseAllDocuments(readFileSync(join(ROOT, 'config/examples/autoscaler.yaml'), 'utf8')).map(
  (document) => document.toJS(),
);
const TEMPLATE = {
  instanceTypes: ['tinav7.c4r8p2', 'tinav6.c4r8p2'],
  image: { name: 'worker-*' },
  userData: { secretName: 'join' },
  labels: { tier: 'batch' },
  taints: [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }],
};

/** Starts the sidecar as the example does, with the example's rights. */
async function startSidecar(world) {
  await apply(world, EXAMPLE);
  const pod = EXAMPLE.find(({ kind }) => kind === 'Deployment').spec.template.spec;
  const kubeconfig = world.kubeconfig({ token: await tokenOf(world, pod.serviceAccountName) });
  const address = `127.0.0.1:${await freePort()}`;
  const sidecar = new Outrigger([
    ...pod.containers[0].args,
    `--kubeconfig=${kubeconfig}`,
    `--address=${address}`,
  ]);
  await sidecar.untilLogged('serving the cluster-autoscaler');

  const proto = scratchFile('provider.proto', PROTO);
  const flags = ['-plaintext', '-max-time=5', `-import-path=${dirname(proto)}`, `-proto=${basename(proto)}`];
  /** The reply, or the name of the error's code. */
  async function call(method: string, body = {}) {
    const args = [...flags, '-d', JSON.stringify(body), address, `${SERVICE}/${method}`];
    const grpcurl = await launch(await findTool('grpcurl'), args);
    const lines: string[] = [];
    grpcurl.on('line', (line) => lines.push(line));
    const { code } = await grpcurl.exited;
    const output = lines.join('\n');
    return code === 0 ? JSON.parse(output) : (/Code: (\w+)/.exec(output)?.[1] ?? output);
  }
  return { sidecar, call };
}

/** What kube-apiserver makes of a Node in protobuf. */
async function decodeNode({ url, certificate, token }, node: Buffer) {
  const envelope = protobuf.Writer.create();
  envelope
    .uint32(10)
    .fork()
    .uint32(10)
    .string('v1')
    .uint32(18)
    .string('Node')
    .ldelim()
    .uint32(18)
    .bytes(node);
  const headers = {
    authorization: `Bearer ${token}`,
    accept: 'application/json',
    'content-type': 'application/vnd.kubernetes.protobuf',
  };
  const outgoing = request(`${url}/api/v1/nodes?dryRun=All`, { method: 'POST', ca: certificate, headers });
  const [response] = await once(
    outgoing.end(Buffer.concat([Buffer.from('k8s\0'), envelope.finish()])),
    'response',
  );
  const decoded = await json(response);
  assert.equal(response.statusCode, 201, decoded.message);
  return decoded;
}

describe('outrigger autoscaler', () => {
  needsTools('grpcurl');

  it("answers every call with the example's rights", async () => {
    const world = await createKubeWorld();
    const { kube } = world;
    await usePoolCrds(kube);
    const { sidecar, call } = await startSidecar(world);
    const createPool = (name: string, minSize: number, maxSize: number) =>
      kube.create('nodepools', {
        apiVersion: 'outrigger.ccm/v1alpha1',
        kind: 'NodePool',
        metadata: { name, namespace, finalizers: [POOL_FINALIZER] },
        spec: { minSize, maxSize, template: TEMPLATE },
      });
    const run = async (name: string, instanceId: string) => {
      await kube.patch('machines', `${namespace}/${name}`, {
        spec: { providerID: `aws:///eu-west-2a/${instanceId}` },
      });
      await kube.patchStatus('machines', `${namespace}/${name}`, { phase: 'Running' });
    };
    const undeleted = async () =>
      (await kube.list('machines')).flatMap(({ metadata }) =>
        metadata.deletionTimestamp ? [] : metadata.name,
      );
    const id = 'workers';

    await Promise.all([createPool(id, 1, 5), createPool('large', 0, 200), createPool('leaving', 0, 1)]);
    await kube.delete('nodepools', `${namespace}/leaving`);
    await kube.patchStatus('nodepools', `${namespace}/${id}`, {
      subnets: ['a', 'b'].map((zone) => ({ id: `subnet-${zone}`, zone: `eu-west-2${zone}` })),
      capacity: { cpus: 4, memoryMiB: 8192, architecture: 'amd64' },
    });
    for (const method of ['Refresh', 'GPULabel', 'GetAvailableGPUTypes', 'Cleanup'])
      assert.deepEqual(await call(method), {}, method);
    for (const method of ['NodeGroupGetOptions', 'PricingNodePrice', 'PricingPodPrice'])
      assert.equal(await call(method), 'Unimplemented', method);
    const workers = { id, minSize: 1, maxSize: 5, debug: 'NodePool workers (1:5)' };
    assert.deepEqual((await call('NodeGroups')).nodeGroups.slice(1), [workers]);
    assert.equal(await call('NodeGroupIncreaseSize', { id: 'leaving', delta: 1 }), 'NotFound');

    // The template.
    assert.equal(await call('NodeGroupTemplateNodeInfo', { id: 'large' }), 'Unimplemented');
    const { nodeInfo, nodeBytes } = await call('NodeGroupTemplateNodeInfo', { id });
    assert.equal(nodeInfo, nodeBytes);
    const { metadata, spec, status } = await decodeNode(
      world.controlPlane.access,
      Buffer.from(nodeBytes, 'base64'),
    );
    assert.deepEqual(metadata.labels, {
      'kubernetes.io/hostname': metadata.name,
      'kubernetes.io/os': 'linux',
      'kubernetes.io/arch': 'amd64',
      'node.kubernetes.io/instance-type': 'tinav7.c4r8p2',
      'topology.kubernetes.io/zone': 'eu-west-2a',
      'outrigger.ccm/pool': id,
      tier: 'batch',
    });
    assert.deepEqual(spec.taints[0], TEMPLATE.taints[0]);
    assert.deepEqual(status.capacity, { cpu: '4', memory: '8Gi', pods: '110' });
    assert.deepEqual(status.allocatable, { cpu: '4', memory: '7372Mi', pods: '110' });
    assert.deepEqual([status.conditions[0].type, status.conditions[0].status], ['Ready', 'True']);

    // Growth shows at once, without a Refresh.
    assert.deepEqual(await call('NodeGroupIncreaseSize', { id, delta: 5 }), {});
    assert.deepEqual(await call('NodeGroupTargetSize', { id }), { targetSize: 5 });
    assert.equal(await call('NodeGroupIncreaseSize', { id, delta: 1 }), 'FailedPrecondition');

    // P10: a Machine without capacity is a placeholder with an error of class 1, which can be deleted.
    await Promise.all([0, 1, 2].map((slot) => run(`workers-${slot}-1`, `i-0000000${slot}`)));
    const node = { name: 'first', providerID: 'aws:///i-00000000' };
    await kube.create('nodes', { metadata: { name: node.name }, spec: { providerID: node.providerID } });
    await kube.patchStatus('machines', `${namespace}/workers-4-1`, {
      phase: 'Pending',
      conditions: [{ type: 'Ready', status: 'False', reason: NO_CAPACITY, message: 'No zone has room.' }],
    });
    await call('Refresh');
    const errorInfo = { errorCode: NO_CAPACITY, errorMessage: 'No zone has room.', instanceErrorClass: 1 };
    const placeholder = { name: 'outrigger:///workers-4-1', providerID: 'outrigger:///workers-4-1' };
    await eventually(async () =>
      assert.deepEqual((await call('NodeGroupNodes', { id })).instances, [
        { id: node.providerID, status: { instanceState: 'instanceRunning' } },
        { id: 'aws:///eu-west-2a/i-00000001', status: { instanceState: 'instanceRunning' } },
        { id: 'aws:///eu-west-2a/i-00000002', status: { instanceState: 'instanceRunning' } },
        { id: 'outrigger:///workers-3-1', status: { instanceState: 'instanceCreating' } },
        { id: placeholder.providerID, status: { instanceState: 'instanceCreating', errorInfo } },
      ]),
    );
    for (const ours of [node, placeholder])
      assert.deepEqual(await call('NodeGroupForNode', { node: ours }), { nodeGroup: workers });
    assert.deepEqual(
      await call('NodeGroupForNode', { node: { ...node, providerID: 'aws:///i-ffffffff' } }),
      {},
    );
    assert.deepEqual(await call('NodeGroupDeleteNodes', { id, nodes: [placeholder] }), {});
    assert.equal(await call('NodeGroupDecreaseTargetSize', { id, delta: -2 }), 'FailedPrecondition');
    assert.deepEqual(await call('NodeGroupDecreaseTargetSize', { id, delta: -1 }), {});
    assert.deepEqual(await undeleted(), ['workers-0-1', 'workers-1-1', 'workers-2-1']);

    // P11: during a roll, deleting a Node twice takes its slot and no other.
    for (const slot of [0, 1]) {
      await kube.request('POST', MACHINES_PATH, {
        apiVersion: 'outrigger.ccm/v1alpha1',
        kind: 'Machine',
        metadata: { name: `workers-${slot}-2`, finalizers: [MACHINE_FINALIZER] },
        spec: { pool: id, slot },
      });
    }
    for (const time of ['first', 'second']) {
      assert.deepEqual(await call('NodeGroupDeleteNodes', { id, nodes: [node] }), {}, time);
      assert.deepEqual(await undeleted(), ['workers-1-1', 'workers-1-2', 'workers-2-1'], time);
    }

    // Calls in parallel do not pass minSize together.
    const replies = await Promise.all(
      [1, 2].map((slot) =>
        call('NodeGroupDeleteNodes', { id, nodes: [{ providerID: `aws:///i-0000000${slot}` }] }),
      ),
    );
    assert.deepEqual(new Set(replies), new Set([{}, 'FailedPrecondition']));
    assert.deepEqual(await call('NodeGroupTargetSize', { id }), { targetSize: 1 });

    assert.deepEqual(await call('NodeGroupIncreaseSize', { id: 'large', delta: 200 }), {});
    assert.deepEqual(await call('NodeGroupTargetSize', { id: 'large' }), { targetSize: 200 });

    sidecar.process.kill('SIGTERM');
    const { code, stderr, logs } = await sidecar.result();
    assert.deepEqual([code, logs.at(-1).msg], [0, 'stopped']);
    assert.equal(stderr.trim().split('\n').length, logs.length, 'only JSON lines');
  });

  it('names a missing right or CRD, and the remedy', async () => {
    const world = await createKubeWorld();
    await installPoolCrds(world.kube);
    const kubeconfig = world.kubeconfig({
      token: await tokenWith(world, rule('list watch', 'nodes nodepools')),
    });
    // The shared API server has the CRDs for good.
    const bare = createServer(({ url }, response) => {
      if (!url.startsWith('/api/v1/nodes')) response.writeHead(404).end();
      else if (!url.includes('watch'))
        response.end(JSON.stringify({ kind: 'NodeList', metadata: { resourceVersion: '1' }, items: [] }));
    });
    await once(bare.listen(0, '127.0.0.1'), 'listening');
    afterTest(() => bare.close().closeAllConnections());

    const [denied, missing] = await Promise.all([
      runOutrigger(['autoscaler', `--kubeconfig=${kubeconfig}`]),
      runOutrigger(['autoscaler', `--master=http://127.0.0.1:${bare.address().port}`]),
    ]);
    assert.deepEqual([denied.code, missing.code], [1, 1]);
    assert.match(denied.stderr, /Grant .* "list" on "machines" in a Role in kube-system/);
    assert.match(missing.stderr, /lacks the CRDs.*kubectl apply -f config\/crds/);
  });
});
