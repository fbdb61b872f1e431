// The promises that must hold once the controller has had its time.
import assert from 'node:assert/strict';
import { allows, CLIENTS, NAMES, PLAIN, PORTS, subnetIdsOf } from './model.ts';
import { PERIOD_MS } from './scene.ts';

/** Attributes, and an NLB's listeners and targets, are read once in ten sweeps. */
const MOST_SWEEPS = 12;
/** Enough for a reconcile or two, and for what a deleted balancer holds on to. */
const MOMENT_MS = 25_000;
const KUBE_PROXY_PORT = 10256;
const TAG_WRITE = /Tags$|^patch status$/;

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
  for (const name of NAMES) forgetEarlierWishes(scene, name);
}

/** From now on, the referee holds the controller to the latest wish alone. */
function forgetEarlierWishes(scene, name) {
  if (!scene.wishes.has(name)) return;
  const wish = scene.wishes.get(name).at(-1);
  if (wish?.invalid) return;
  scene.wishes.set(name, [wish]);
  if (wish) scene.retainers.delete(name);
}

/** Notes which Services have converged in mid-history. With `mustHave`, all must: there was nothing to stop them. */
export async function takeStock(scene, mustHave) {
  const isIdle = await scene.process.isIdle();
  for (const name of NAMES) {
    try {
      assertServed(scene, name, scene.wishes.get(name)?.at(-1));
      if (isIdle) forgetEarlierWishes(scene, name);
    } catch (error) {
      if (mustHave || !(error instanceof assert.AssertionError)) throw error;
    }
  }
}

/** The two Services take turns to have their details read, so it takes two quiet sweeps in a row. */
export async function assertAtRest(scene) {
  for (let sweeps = 0, quiet = 0; sweeps < 4; sweeps++) {
    const before = scene.process.writes.length;
    await scene.pass(PERIOD_MS);
    quiet = scene.process.writes.length === before ? quiet + 1 : 0;
    if (quiet === NAMES.length) return;
  }
  assert.fail(`Promise 7: it never comes to rest, but writes ${scene.process.writes.slice(-5).join(', ')}.`);
}

/** Makes the cloud look as a predecessor would have left it, and starts again. */
export async function assertTakesOverQuietly(scene) {
  const { state } = scene.cloud;
  scene.process.kill();
  for (const resource of ['balancers', 'networkBalancers', 'targetGroups'].flatMap((kind) => [
    ...state[kind].values(),
  ])) {
    if (resource.tags['outrigger.ccm/memory'] && scene.flavour === 'LBU')
      resource.healthCheck.unhealthyThreshold = 6;
    resource.tags = Object.fromEntries(
      Object.entries(resource.tags).filter(([key]) => !key.startsWith('outrigger.ccm/')),
    );
  }
  for (const { tags } of state.groups.values()) delete tags['outrigger.ccm/balancer'];
  for (const name of scene.services.keys()) await scene.dropStoredState(name);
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
  for (const name of names) scene.deleteUnprovable(name);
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
  const check = (actual, expected, what) =>
    assert.deepEqual(
      actual,
      expected,
      `Promise 7: ${name} has the wrong ${what}: ${JSON.stringify(actual)}. ${condition?.message}`,
    );
  const targetGroups = scene.ownedBy(name, 'targetGroups');
  if (wish.invalid) {
    assert.match(condition?.message ?? '', /healthcheck-interval/, `Promise 5: ${name} hides a mistake.`);
    // One that this Service never announced may be a namesake's, and gets no backends.
    if (!service.status.loadBalancer.ingress) return;
    const inUse = balancers.flatMap(({ listeners }) => listeners.map(({ targetGroupArn }) => targetGroupArn));
    return checkBackends(
      scene,
      wish,
      balancers,
      targetGroups.filter(({ arn }) => inUse.includes(arn)),
      check,
    );
  }

  check(condition?.status, 'True', 'condition');
  check(balancers.length, scene.flavour === 'LBU' && scene.twoLbus ? 2 : 1, 'number of balancers');
  check(
    service.status.loadBalancer.ingress?.map(({ hostname }) => hostname).sort(),
    balancers.map(({ dnsName }) => dnsName).sort(),
    'address',
  );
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
    checkTags(scene, wish, tags, condition, check);
    check(
      scene.ownedBy(name, 'groups').filter(({ id }) => !groupIds.includes(id)),
      [],
      'spare groups',
    );
  }
  for (const balancer of balancers) {
    const { ports, healthCheckNodePort } = service.spec;
    const lanes = ports.map(({ port }) => laneOf(balancer, targetGroups, port));
    const lacksProxy = scene.flavour === 'NLB' && scene.policy.lacks('targetAttributes');
    if (wish.proxy && lacksProxy)
      assert.match(condition.message, /TargetGroupAttributes/, `Promise 5: ${name} hides a missing right.`);
    const crossZone = wish.crossZone && scene.flavour !== 'LBU';
    check(
      lanes.map((lane) => [lane.nodePort, lane.proxy, lane.crossZone]),
      ports.map(({ nodePort }) => [nodePort, wish.proxy && !lacksProxy, crossZone]),
      'listeners',
    );
    const probeable = wish.local
      ? [healthCheckNodePort]
      : [KUBE_PROXY_PORT, ...ports.map(({ nodePort }) => nodePort)];
    check(
      lanes.filter(({ probedPort }) => !probeable.includes(probedPort)),
      [],
      'health check',
    );
  }
  checkBackends(scene, wish, balancers, targetGroups, check);
}

/** What the policy keeps from being set or removed must be told instead. */
function checkTags({ policy }, wish, tags, condition, check) {
  const wanted = wish.tags?.split(',') ?? [];
  const present = ['a', 'b'].filter((key) => key in tags).map((key) => `${key}=${tags[key]}`);
  const isStale = (tag) => !wanted.some((other) => other[0] === tag[0]);
  const isExcused = (what, message) => policy.lacks(what) && message.test(condition.message);
  const kept = isExcused('removingTags', /stay on.*allow/) ? present.filter((tag) => !isStale(tag)) : present;
  if (isExcused('changingTags', /cannot be set.*allow/)) check(kept.filter(isStale), [], 'tags');
  else check(kept, wanted, 'tags');
}

/** What the cloud does with a connection to this port, in the same terms for every kind of balancer. */
function laneOf({ listeners, attributes, backendPolicies, healthCheck }, targetGroups, port) {
  const { instancePort, targetGroupArn } = listeners.find((listener) => listener.port === port) ?? {};
  const group = targetGroups.find(({ arn }) => arn === targetGroupArn);
  return group
    ? {
        nodePort: group.port,
        proxy: group.attributes['proxy_protocol_v2.enabled'] === 'true',
        crossZone: attributes['load_balancing.cross_zone.enabled'] === 'true',
        probedPort: Number(group.healthCheck.port) || group.port,
      }
    : {
        nodePort: instancePort,
        proxy: backendPolicies?.[instancePort]?.length > 0,
        crossZone: attributes.crossZone,
        probedPort: Number(/\d+/.exec(healthCheck?.target)),
      };
}

function checkBackends(scene, wish, balancers, targetGroups, check) {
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
