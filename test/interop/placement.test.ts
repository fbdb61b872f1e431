import assert from 'node:assert/strict';
import { join } from 'node:path';
import { KUBERNETES } from '../../sandbox/control-plane/binaries.ts';
import { registerNode } from '../../sandbox/kubelet.ts';
import { helm, kubectl } from '../support/chart.ts';
import { launch, needsTools } from '../support/delivery-tools.ts';
import { condaTools, INSTALL_TIMEOUT_MS } from '../support/tools.ts';
import { createKubeWorld, eventually } from '../support/rig.ts';

const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
const UNINITIALISED = {
  key: 'node.cloudprovider.kubernetes.io/uninitialized',
  value: 'true',
  effect: 'NoSchedule',
};
const ROOM = { cpu: '2', memory: '4Gi', pods: '110' };
const SLOWLY = { timeoutMs: 45_000 };

/** A cluster just after its kubelets have joined: no Node is initialised or Ready. */
async function freshlyJoinedCluster() {
  const world = await createKubeWorld({ apiServerArgs: [] });
  const register = (name: string, labels: Record<string, string>) =>
    registerNode(world.kube, {
      name,
      labels,
      ready: false,
      spec: { taints: [UNINITIALISED, ...Object.keys(labels).map((key) => ({ key, effect: 'NoSchedule' }))] },
      status: { capacity: ROOM, allocatable: ROOM },
    });
  await Promise.all([register('control', { [CONTROL_PLANE]: '' }), register('worker', {})]);

  const flags = [`--kubeconfig=${world.controlPlane.kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
  await launch(await program('kube-scheduler'), flags);
  await launch(await program('kube-controller-manager'), [
    ...flags,
    '--controllers=daemonset,job,nodelifecycle,garbagecollector',
  ]);
  await eventually(async () => {
    const { taints } = (await world.kube.node('control')).spec;
    return taints.some(
      ({ key, effect }) => key === 'node.kubernetes.io/not-ready' && effect === 'NoSchedule',
    );
  }, SLOWLY);
  return world;
}

async function program(name: string) {
  return join(await condaTools(KUBERNETES), name);
}

function untilPlaced({ kube }, expected: string[]) {
  return eventually(async () => {
    const { items } = await kube.request('GET', '/api/v1/pods');
    // With no kubelet, a deleted pod lingers.
    const placed = items
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata, spec }) => `${metadata.labels['app.kubernetes.io/component']} on ${spec.nodeName}`);
    assert.deepEqual(placed.sort(), expected);
  }, SLOWLY);
}

describe('with the real scheduler and controller manager', function () {
  this.timeout(180_000);
  needsTools('helm');
  before('install them', function () {
    this.timeout(INSTALL_TIMEOUT_MS);
    return condaTools(KUBERNETES);
  });

  it("the manifests' pods land on an uninitialised, NotReady control-plane Node", async () => {
    const world = await freshlyJoinedCluster();
    const apply = (name) =>
      kubectl(world, 'apply', '--validate=strict', `--filename=config/manifests/${name}.yaml`);
    await apply('outscale-preflight');
    await untilPlaced(world, ['preflight on control']);
    await apply('outscale');
    await apply('outscale-labeler');
    await untilPlaced(world, [
      'controller on control',
      'labeler on control',
      'labeler on worker',
      'preflight on control',
    ]);
  });

  it('a Helm release goes from the preflight Job to the controller', async () => {
    const world = await freshlyJoinedCluster();
    const first = { cloudProvider: 'aws', controller: { enabled: false }, preflight: { enabled: true } };
    await helm('install', first, world.controlPlane);
    await untilPlaced(world, ['preflight on control']);
    await helm('upgrade', { cloudProvider: 'aws' }, world.controlPlane);
    await untilPlaced(world, ['controller on control']);
  });
});
