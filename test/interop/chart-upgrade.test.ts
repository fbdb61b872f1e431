import assert from 'node:assert/strict';
import { join } from 'node:path';
import { apply, CHART, helm, kubectl, render } from '../support/chart.ts';
import { findTool, needsTools, run } from '../support/delivery-tools.ts';
import { checkOutRelease } from '../support/released.ts';
import { afterTest, createKubeWorld } from '../support/rig.ts';

const FIRST = { cloudProvider: 'aws', preflight: { enabled: true }, image: { tag: 'first' } };
const SECOND = {
  ...FIRST,
  image: { digest: `sha256:${'0a'.repeat(32)}` },
  updateStrategy: { type: 'OnDelete' },
};
const PINNED = `localhost/outrigger@${SECOND.image.digest}`;

async function installed(world) {
  const { items } = JSON.parse(
    await kubectl(world, 'get', 'daemonsets,jobs', '--namespace=kube-system', '--output=json'),
  );
  const imageOf = ({ spec }) => spec.template.spec.containers[0].image;
  const [daemonSet] = items.filter(({ kind }) => kind === 'DaemonSet');
  const jobs = items.filter(({ kind, metadata }) => kind === 'Job' && !metadata.deletionTimestamp);
  return {
    controller: [imageOf(daemonSet), daemonSet.spec.updateStrategy.type],
    jobs: Object.fromEntries(jobs.map((job) => [job.metadata.name, imageOf(job)])),
  };
}

describe('upgrading the chart', () => {
  needsTools('helm');

  for (const from of ["today's", 'the released']) {
    const firstChart = async () => (from === "today's" ? CHART : join(await checkOutRelease(), CHART));

    it(`works with helm upgrade and helm rollback, from ${from} chart`, async () => {
      const world = await createKubeWorld();
      const { kubeconfig } = world.controlPlane;
      const release = async (action, ...args) =>
        run(await findTool('helm'), [
          action,
          'outrigger',
          ...args,
          '--namespace=kube-system',
          `--kubeconfig=${kubeconfig}`,
        ]);
      await helm('install', FIRST, { kubeconfig, chart: await firstChart() });
      afterTest(() => release('uninstall'));
      const before = await installed(world);

      await helm('upgrade', { verbosity: 2 }, { kubeconfig, args: ['--reuse-values'] });
      assert.deepEqual((await installed(world)).jobs, {
        'outrigger-preflight-2': 'localhost/outrigger:first',
      });
      await helm('upgrade', SECOND, { kubeconfig });
      assert.deepEqual(await installed(world), {
        controller: [PINNED, 'OnDelete'],
        jobs: { 'outrigger-preflight-3': PINNED },
      });

      await release('rollback', '1');
      assert.deepEqual(await installed(world), before);
    });

    it(`works with helm template and kubectl apply, there and back, from ${from} chart`, async () => {
      const world = await createKubeWorld();
      const first = await render(FIRST, { chart: await firstChart() });
      await apply(world, first);
      const before = await installed(world);

      const second = await render(SECOND);
      await apply(world, second);
      const after = await installed(world);
      assert.deepEqual(after.controller, [PINNED, 'OnDelete']);
      assert.deepEqual(Object.values(after.jobs).sort(), ['localhost/outrigger:first', PINNED]);
      // Otherwise Argo CD would find a difference at each sync.
      assert.deepEqual(await render(SECOND), second);

      await apply(world, first);
      assert.deepEqual((await installed(world)).controller, before.controller);
    });
  }
});
