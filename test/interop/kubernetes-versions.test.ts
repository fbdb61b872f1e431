// The ends of the range that docs/upgrading.md supports. Every other test runs on the newest too.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { seedCluster, startCloud } from '../../sandbox/cloud/index.ts';
import { startControlPlane } from '../../sandbox/control-plane/control-plane.ts';
import { reportReadiness } from '../../sandbox/kubelet.ts';
import { apply, podOf } from '../support/chart.ts';
import { ROOT } from '../support/delivery-tools.ts';
import { foreignEnvironment } from '../support/environment.ts';
import { addressOf, afterTest, eventually } from '../support/rig.ts';
import { condaTools, controlPlaneBinaries, INSTALL_TIMEOUT_MS } from '../support/tools.ts';
import { World } from '../support/world.ts';
import { launchPod, manifest, provideCredentials } from './installation.ts';

const VERSIONS = (process.env.KUBERNETES_VERSIONS ?? '1.20.1,1.34.3').split(',');

async function createWorldOn(version: string) {
  const environment = {
    name: `kubernetes-server-${version}`,
    packages: [`kubernetes-server=${version}`],
    programs: ['kube-apiserver'],
  };
  const binaries = {
    ...(await controlPlaneBinaries()),
    apiServer: join(await condaTools(environment), 'kube-apiserver'),
  };
  const controlPlane = await startControlPlane(binaries, { env: await foreignEnvironment() });
  afterTest(() => controlPlane.stop());
  const cloud = await startCloud({ dialect: 'aws' });
  afterTest(() => cloud.close());
  return new World(controlPlane, cloud, seedCluster(cloud));
}

describe('the supported Kubernetes versions', function () {
  this.timeout(INSTALL_TIMEOUT_MS);

  it('are those that the docs name', () => {
    const [oldest, newest] = VERSIONS.map((version) => version.replace(/\.\d+$/, ''));
    assert.ok(readFileSync(join(ROOT, 'docs/upgrading.md'), 'utf8').includes(`${oldest} to ${newest}`));
  });

  for (const version of VERSIONS) {
    it(`include ${version}: the manifest applies, and Nodes and Services come and go`, async () => {
      const world = await createWorldOn(version);
      const { kube, cloud } = world;
      assert.ok((await kube.request('GET', '/version')).gitVersion.startsWith(`v${version}`));
      const objects = manifest('aws');
      await apply(world, objects);
      const quickly = ['--cloud-read-lag=1s', '--node-monitor-period=200ms'];
      const controller = await launchPod(
        world,
        podOf(objects, 'controller'),
        await provideCredentials(world),
        quickly,
      );
      await controller.untilLogged('controllers started');

      const { name, instance } = await world.joinNode();
      await world.initialised(name);
      await world.createService();
      assert.equal((await cloud.fetch(addressOf(await world.ready()), 80)).status, 200);
      await world.deleteService();
      assert.equal(cloud.state.balancers.size, 0);

      cloud.setInstanceState(instance.id, 'terminated');
      await reportReadiness(kube, name, 'unknown');
      await eventually(async () => assert.equal(await kube.find('nodes', name), undefined));
      assert.deepEqual(
        controller.logs.filter(({ level }) => level === 'error'),
        [],
      );
    });
  }
});
