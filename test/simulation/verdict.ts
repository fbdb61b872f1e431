// The promises that must hold once the controller has had its time.
import assert from 'node:assert/strict';
import { allows, CLIENTS, NAMES, PLAIN, PORTS, subnetIdsOf } from './model.ts';
import { PERIOD_MS } from './scene.ts';

/** Attributes, and an NLB's listeners and targets, are read once in ten sweeps. */
const MOST_SWEEPS = 12;
/** Enough for a reconcile or two, and for what a deleted balancer holds on to. */
const MOMENT_MS = 25_000;
const TAG_WRITE = /Tags$/;

/** Waits until the check passes, for as long as promise 7 allows. */
async function within(scene, check) {
  for (let sweeps = 0; ; sweeps++) {
    await scene.pass(sweeps === 0 ? MOMENT_MS : PERIOD_MS);
    try {
      return check();
    } catch (error) {
      if (sweeps === MOST_SWEEPS) throw error;
    }
  }
}

export async function assertConverges(scene) {
  await within(scene, () => {
    for (const name of NAMES) assertServed(scene, name, scene.wishes.get(name)?.at(-1));
    for (const { name, fate } of scene.machines) {
      if (fate === 'terminate' && scene.nodes.get(name)?.spec.providerID)
        assert.fail(`Promise 7: ${name} outlives its instance.`);
    }
  });
  for (const [name, versions] of scene.wishes) {
    const wish = versions.at(-1);
    if (wish?.invalid) continue;
    scene.wishes.set(name, [wish]);
    if (wish) scene.retainers.delete(name);
  }
}

/** After one sweep to finish its bookkeeping, the next must write nothing. */
export async function assertAtRest(scene) {
  for (let sweeps = 0; sweeps < 3; sweeps++) {
    const before = scene.process.writes.length;
    await scene.pass(PERIOD_MS);
    if (scene.process.writes.length === before) return;
  }
  assert.fail(`Promise 7: it never comes to rest, but writes ${scene.process.writes.slice(-5).join(', ')}.`);
}

/** Makes the cloud look as a predecessor would have left it, and starts again. */
export async function assertTakesOverQuietly(scene) {
  const { state } = scene.cloud;
  for (const resource of ['balancers', 'networkBalancers', 'targetGroups'].flatMap((kind) => [
    ...state[kind].values(),
  ])) {
    if (resource.tags['outrigger.ccm/memory'] && scene.flavour === 'LBU')
      resource.healthCheck.unhealthyThreshold = 6;
    resource.tags = Object.fromEntries(
      Object.entries(resource.tags).filter(([key]) => !key.startsWith('outrigger.ccm/')),
    );
  }
  await scene.restart();
  await scene.pass(MOMENT_MS);
  assert.deepEqual(
    scene.process.writes.filter((write) => !TAG_WRITE.test(write)),
    [],
    'Promise 6: taking over changed something.',
  );
}

export async function assertLeavesNothing(scene) {
  for (const name of NAMES) await scene.remove(name);
  if (scene.retainers.size > 0) await reclaimAndRemove(scene);
  await within(scene, () => {
    assert.deepEqual([...scene.services.keys()], [], 'Promise 2: a Service is never released.');
    assert.deepEqual(scene.referee.snapshot(), scene.referee.original, 'Promise 2: something is left over.');
  });
  const { secretAccessKey } = scene.cloud.credentials;
  assert.ok(
    !scene.log.some((line) => line.includes(secretAccessKey)),
    'Promise 8: the secret key was logged.',
  );
}

/** The way to be rid of a retained balancer. It must come back under its old address. */
async function reclaimAndRemove(scene) {
  await assertConverges(scene);
  const names = [...scene.retainers];
  const addresses = () => names.flatMap((name) => scene.balancersOf(name).map(({ dnsName }) => dnsName));
  const retained = addresses();
  for (const name of names) await scene.apply(name, PLAIN);
  await assertConverges(scene);
  const lost = retained.filter((address) => !addresses().includes(address));
  assert.deepEqual(lost, [], 'Promise 7: a retained balancer did not come back.');
  for (const name of names) await scene.remove(name);
}

function assertServed(scene, name, wish) {
  const service = scene.services.get(name);
  const balancers = scene.balancersOf(name);
  const condition = service?.status.conditions?.find(({ type }) => type === 'LoadBalancerReady');
  if (!wish) {
    const keptIds = scene.retainers.has(name)
      ? balancers.flatMap(({ groupIds, arn }) => [...groupIds, arn])
      : [];
    const isKept = ({ id, instanceIds, targets }) =>
      (instanceIds ?? targets ?? []).length === 0 && (id ? keptIds.includes(id) : keptIds.length > 0);
    const left = scene
      .ownedBy(name, 'balancers', 'networkBalancers', 'targetGroups', 'groups')
      .filter((resource) => !isKept(resource));
    assert.deepEqual(
      [left.map((resource) => resource.name), service?.metadata.finalizers],
      [[], undefined],
      `Promise 2: ${name} left something.`,
    );
    return;
  }
  if (wish.invalid)
    return assert.match(
      condition?.message ?? '',
      /healthcheck-interval/,
      `Promise 5: ${name} hides a mistake.`,
    );

  const check = (actual, expected, what) =>
    assert.deepEqual(
      actual,
      expected,
      `Promise 7: ${name} has the wrong ${what}: ${JSON.stringify(actual)}. ${condition?.message}`,
    );
  check(condition?.status, 'True', 'condition');
  check(balancers.length, scene.flavour === 'LBU' && scene.twoLbus ? 2 : 1, 'number of balancers');
  check(
    service.status.loadBalancer.ingress.map(({ hostname }) => hostname).sort(),
    balancers.map(({ dnsName }) => dnsName).sort(),
    'address',
  );
  const targetGroups = scene.ownedBy(name, 'targetGroups');
  check(targetGroups.length, scene.flavour === 'NLB' ? wish.ports.length : 0, 'number of target groups');

  for (const { dnsName, listeners, tags, groupIds, subnetIds, publicIp } of balancers) {
    for (const port of PORTS) {
      for (const [client, ip] of Object.entries(CLIENTS))
        check(
          scene.cloud.hasPath(dnsName, port, ip),
          allows(wish, port, client),
          `path for the ${client} to ${port}`,
        );
    }
    const wantedSubnetIds = subnetIdsOf(wish, scene);
    if (wantedSubnetIds) check(subnetIds.toSorted(), wantedSubnetIds.toSorted(), 'subnets');
    const isPooled = scene.pool.some(({ address }) => address === publicIp);
    check(isPooled, wish.pooledIp && scene.flavour === 'LBU', 'public IP');
    const certificates = listeners.flatMap(({ certificateId }) => certificateId ?? []);
    check(
      certificates,
      wish.ports.includes(443) && wish.certificate !== undefined
        ? [scene.certificates[wish.certificate].id]
        : [],
      'certificate',
    );
    check(
      ['a', 'b']
        .filter((key) => key in tags)
        .map((key) => `${key}=${tags[key]}`)
        .join(),
      wish.tags ?? '',
      'tags',
    );
    check(
      scene.ownedBy(name, 'groups').filter(({ id }) => !groupIds.includes(id)),
      [],
      'spare groups',
    );
  }

  const isBackend = ({ fate, labels }) =>
    (!fate || fate === 'silence') && (!wish.selective || labels?.pool === 'edge');
  const idsOf = (machines) => machines.map(({ instance }) => instance.id);
  // A stopped instance may stay registered or not.
  const stopped = idsOf(scene.machines.filter(({ fate }) => fate === 'stop'));
  const registries =
    scene.flavour === 'NLB'
      ? targetGroups.map(({ targets }) => targets.map(({ id }) => id))
      : balancers.map(({ instanceIds }) => instanceIds);
  for (const ids of registries)
    check(
      ids.filter((id) => !stopped.includes(id)).sort(),
      idsOf(scene.machines.filter(isBackend)).sort(),
      'backends',
    );
}
