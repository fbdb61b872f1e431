import assert from 'node:assert/strict';
import { Outrigger } from '../support/controller.ts';
import { createWorld } from '../support/rig.ts';
import { labelled } from './node-fixture.ts';

async function setUp(placement) {
  const world = await createWorld({ dialect: 'osc' });
  const { name, instance } = await world.joinNode({ instance: { placement } });
  world.cloud.metadata.instanceId = instance.id;
  const launch = (NODE_NAME: string | undefined, ...args: string[]) =>
    new Outrigger(['label-node', `--kubeconfig=${world.controlPlane.kubeconfig}`, ...args], {
      NODE_NAME,
      AWS_EC2_METADATA_SERVICE_ENDPOINT: world.cloud.endpoints.metadata,
    });
  return { world, name, instance, launch };
}

describe('outrigger label-node', () => {
  it('labels its Node with the placement of its machine, and with --wait stays until it is stopped', async () => {
    const { world, name, launch } = await setUp({ cluster: 'c1', server: 's7' });
    assert.equal((await launch(name).result()).code, 0);
    await labelled(world, name, {
      'topology.outscale.com/cluster': 'c1',
      'topology.outscale.com/server': 's7',
    });

    const waiting = launch(name, '--wait');
    await waiting.untilLogged('node already labelled');
    const [unknown, unnamed] = await Promise.all([launch('nobody').result(), launch(undefined).result()]);
    assert.deepEqual([unknown.code, unnamed.code, waiting.running], [1, 1, true]);
    assert.match(unknown.stderr, /There is no Node "nobody"/);
    assert.match(unnamed.stderr, /NODE_NAME is not set/);
    waiting.process.kill('SIGTERM');
    assert.equal((await waiting.result()).code, 0);
    assert.ok(world.cloud.calls.every(({ service }) => service === 'metadata'));
  });

  it('fails when the metadata service knows no placement', async () => {
    const { name, launch } = await setUp(undefined);
    const { code, stderr } = await launch(name, '--wait').result();
    assert.equal(code, 1);
    assert.match(stderr, /did not give placement\/cluster/);
  });
});
