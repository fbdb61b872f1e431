import assert from 'node:assert/strict';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Program } from '../../sandbox/processes/program.ts';
import { childEnvironment } from '../support/environment.ts';
import { needsMoto } from '../support/moto.ts';
import { createMotoWorld } from '../support/moto-world.ts';
import { afterTest, createWorld, eventually } from '../support/rig.ts';
import { onFailure } from '../support/teardown.ts';
import { snapshot } from './snapshot.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

function flagsFor({ cloud, cluster }) {
  return [
    `--cloud=${cloud.dialect}`,
    `--region=${cloud.region}`,
    `--compute-url=${cloud.endpoints.compute}`,
    `--balancing-url=${cloud.endpoints.loadBalancing}`,
    `--vpc=${cluster.vpc.id}`,
    `--subnet=${cluster.subnets[0].id}`,
  ];
}

/** What `npm run test:live` runs, under the network guard. */
function launch({ cloud, controlPlane }, args: string[]) {
  const env = childEnvironment({
    LIVE_ACCESS_KEY: cloud.credentials.accessKeyId,
    LIVE_SECRET_KEY: cloud.credentials.secretAccessKey,
    KUBEBUILDER_ASSETS: dirname(controlPlane.binaries.apiServer),
  });
  const check = new Program(process.execPath, ['--import=tsx', 'test/live/main.ts', ...args], {
    env,
    cwd: ROOT,
  });
  afterTest(() => check.kill());
  onFailure(() => check.output);
  return check;
}

async function run(world, args: string[]) {
  const check = launch(world, args);
  return { ...(await check.exited), output: check.output };
}

describe('the live check', function () {
  this.timeout(120_000);
  needsMoto();

  it('contacts nothing until everything is named and confirmed', async () => {
    const world = await createWorld({ dialect: 'osc' });
    const flags = flagsFor(world);
    const [unnamed, unconfirmed] = await Promise.all([
      run(world, [...flags.slice(0, -1), '--yes']),
      run(world, flags),
    ]);
    assert.match(unnamed.output, /Missing: --subnet\./);
    assert.match(unconfirmed.output, /creates and then deletes:\n- two internal load balancers/);
    assert.deepEqual([unnamed.code, unconfirmed.code, world.cloud.calls], [1, 1, []]);
  });

  it('passes on the emulated Outscale, names the one fact that differs, and leaves nothing', async () => {
    const world = await createWorld({ dialect: 'osc', cloud: { behaviour: { tagOnCreate: 'applied' } } });
    const instance = world.cluster.launch();
    const before = [snapshot(world.cloud), { ...instance.tags }];
    const { code, output } = await run(world, [...flagsFor(world), `--instance=${instance.id}`, '--yes']);

    assert.equal(code, 0);
    assert.match(output, /^ok +classic: deleted, leaving nothing$/m);
    assert.match(output, /^held +Creating a listener again: refused \(DuplicateListener\)$/m);
    assert.deepEqual(output.match(/^(differs|unknown) .*/gm), [
      'differs  Tags given to CreateSecurityGroup: applied (assumed dropped)',
    ]);
    assert.deepEqual([snapshot(world.cloud), instance.tags], before);
  });

  it('passes on moto as AWS, with a network balancer too', async () => {
    const world = await createMotoWorld();
    const { instance } = await world.joinNode();
    const before = await world.groups();
    const { code, output } = await run(world, [...flagsFor(world), `--instance=${instance.id}`, '--yes']);

    assert.equal(code, 0);
    assert.match(output, /^ok +nlb: deleted, leaving nothing$/m);
    assert.deepEqual([await world.groups(), await world.balancers()], [before, []]);
  });

  it('cleans up when it is interrupted', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const { cloud, cluster } = world;
    const before = snapshot(cloud);
    cloud.faults.hang('RegisterInstancesWithLoadBalancer');
    const check = launch(world, [...flagsFor(world), `--instance=${cluster.launch().id}`, '--yes']);
    await eventually(() => cloud.calls.some(({ action }) => action.startsWith('Register')), {
      timeoutMs: 90_000,
    });
    assert.notDeepEqual(snapshot(cloud), before);

    check.process.kill('SIGINT');
    assert.equal((await check.exited).code, 1);
    assert.deepEqual(snapshot(cloud), before);
  });
});
