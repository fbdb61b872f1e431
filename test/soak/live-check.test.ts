import assert from 'node:assert/strict';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { withdrawing } from '../../sandbox/cloud/index.ts';
import { Program } from '../../sandbox/processes/program.ts';
import { childEnvironment } from '../support/environment.ts';
import { needsMoto } from '../support/moto.ts';
import { createMotoWorld } from '../support/moto-world.ts';
import { afterTest, createWorld, eventually } from '../support/rig.ts';
import { onFailure } from '../support/teardown.ts';
import { snapshot } from '../interop/snapshot.ts';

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

/** Keeps the balancer of the OAPI facts in each passing state until the check waits for that to end. */
function lingerInEachState({ behaviour, state, onCall }) {
  let previous: string;
  onCall(({ action, params }) => {
    if (action === 'CreateLoadBalancer' && params.LoadBalancerName.endsWith('-oapi'))
      Object.assign(behaviour, {
        publicIpDelayMs: Infinity,
        reloadingMs: Infinity,
        balancerReleaseMs: Infinity,
      });
    if (action === 'ReadLoadBalancers' && previous === action) {
      behaviour.publicIpDelayMs = 0;
      for (const balancer of state.balancers.values()) delete balancer.backendsChangedAt;
      if (state.deletedBalancers.size > 0) behaviour.balancerReleaseMs = 0;
      state.deletedBalancers.clear();
    }
    previous = action;
  });
}

/** The verdicts on the OAPI facts, from a run that must pass and leave nothing. */
async function askOapi(cloudOptions) {
  const policy = withdrawing(undefined, 'api:LinkLoadBalancerBackendMachines');
  const world = await createWorld({ dialect: 'osc', cloud: { policy, ...cloudOptions } });
  const { cloud, cluster } = world;
  const flags = [`--oapi-url=${cloud.endpoints.oapi}`, `--instance=${cluster.launch().id}`, '--yes'];
  const before = snapshot(cloud);
  lingerInEachState(cloud);
  const { code, output } = await run(world, [...flagsFor(world), ...flags]);
  assert.equal(code, 0);
  assert.match(output, /^ok +OAPI: classic: deleted, leaving nothing$/m);
  assert.deepEqual(snapshot(cloud), before);
  return output.match(/^(held|differs|unknown) +OAPI: .*/gm);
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

  it('finds every assumed answer on the emulated OAPI', async () => {
    const verdicts = await askOapi({});
    assert.deepEqual(
      verdicts.map((line) => line.split(' ')[0]),
      Array(14).fill('held'),
    );
  });

  it('names each other answer that OAPI may give', async () => {
    const verdicts = await askOapi({
      quotas: { filterValues: 100 },
      behaviour: {
        emptyFilter: 'matchesNone',
        dryRunChecks: 'right',
        denialCode: '7',
        deniedDryRun: 'accepted',
        duplicateRule: '9005',
        absentRule: 'ignored',
        absentRoute: '5045',
        busyStates: ['starting'],
        proxyPolicyInOapi: 'shown',
        healthyVmState: 'InService',
        lbuListsDeleting: false,
      },
    });
    assert.deepEqual(
      verdicts.map((line) => line.replace(/^differs +OAPI: | \(.*/g, '')),
      [
        'An empty filter: matchesNone',
        '150 values in a filter: refused',
        'What a dry run checks: right',
        'The code of a denial: 7',
        'A dry run that the policy denies: accepted',
        'Adding a rule again: 9005',
        'Deleting a rule that is not there: ignored',
        'Deleting a route that is not there: 5045',
        'An update while a balancer starts: refused',
        'The PROXY policy in PolicyNames: shown',
        'An update while it reloads: accepted',
        'A new listener while it reloads: accepted',
        "The words for a backend's health: InService",
        "A deleting balancer in LBU's listing: absent",
      ],
    );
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
