// Checks of the state that the controller must eventually converge to.
import assert from 'node:assert/strict';
import {
  allows,
  balancerTypeOf,
  chosenNameOf,
  CLIENTS,
  isInRanges,
  NAMES,
  PLAIN,
  PORTS,
  subnetIdsOf,
} from './model.ts';
import { PERIOD_MS } from './simulation.ts';

/** Attributes, and an NLB's listeners and targets, are read once in ten sweeps. */
const MAX_RESYNCS = 12;
/** Long enough for a reconcile or two, and for a deleted balancer to release its resources. */
const SETTLE_MS = 25_000;
const KUBE_PROXY_PORT = 10256;
const TAG_WRITE = /Tags$|^patch status$/;
/** These are tried after every start, if a policy has denied them so far. */
const ROUTE_WRITE = /^(CreateRoute|UpdateVm|ModifyInstanceAttribute)$/;

/** Waits until the check passes, for as long as promise 7 allows. */
async function eventuallyWithinResyncs(sim, check) {
  for (let resyncs = 0; ; resyncs++) {
    await sim.advance(resyncs === 0 ? SETTLE_MS : PERIOD_MS);
    try {
      return check();
    } catch (error) {
      if (resyncs === MAX_RESYNCS) throw error;
    }
  }
}

export async function assertConverges(sim) {
  await sim.nodePool?.assertSettles();
  await eventuallyWithinResyncs(sim, () => {
    for (const name of NAMES) sim.deleteReplacedBalancers(name);
    for (const name of NAMES) assertServed(sim, name, sim.specHistory.get(name)?.at(-1));
    for (const { name, leftBy } of sim.machines) {
      if (leftBy === 'terminate' && sim.nodes.get(name)?.spec.providerID)
        assert.fail(`Promise 7: ${name} still exists after its instance was terminated.`);
    }
  });
  for (const name of NAMES) forgetEarlierSpecs(sim, name);
}

/** From now on, the invariants are checked against the latest spec only. */
function forgetEarlierSpecs(sim, name) {
  if (!sim.specHistory.has(name)) return;
  const spec = sim.specHistory.get(name).at(-1);
  const isReplacing = sim.services
    .get(name)
    ?.status.conditions?.some(({ type }) => type === 'LoadBalancerReplacing');
  if (spec?.invalid || isReplacing) return;
  sim.specHistory.set(name, [spec]);
  if (spec) sim.retainedServices.delete(name);
}

/**
 * Records which Services have converged partway through a history. With `mustBeConverged`, fails if any has
 * not.
 */
export async function checkProgress(sim, mustBeConverged) {
  const isIdle = (await sim.process.isIdle()) && sim.lateWriteAt < Date.now();
  for (const name of NAMES) {
    try {
      assertServed(sim, name, sim.specHistory.get(name)?.at(-1));
      if (isIdle) forgetEarlierSpecs(sim, name);
    } catch (error) {
      // On Outscale only three calls a minute may be denied, so an untried right can have to wait its turn.
      const isExcused = error.message.includes('is tried within a minute');
      if ((mustBeConverged && !isExcused) || !(error instanceof assert.AssertionError)) throw error;
    }
  }
}

/** Whatever else is wrong or refused, a client outside the latest source ranges must lose its path. */
export async function assertRangesLand(sim) {
  if ([...sim.refusals].some((action) => /Rule$|Ingress$|^CreateTags$/.test(action))) return;
  await eventuallyWithinResyncs(sim, () => {
    for (const name of NAMES) {
      const spec = sim.specHistory.get(name)?.at(-1);
      const outsiders = Object.keys(CLIENTS).filter((client) => spec && !isInRanges(spec, client));
      for (const { dnsName } of sim.balancersOf(name))
        for (const client of outsiders)
          assert.ok(
            !PORTS.some((port) => sim.cloud.hasPath(dnsName, port, CLIENTS[client])),
            `Promise 5: the ${client} still reaches ${name}.`,
          );
    }
  });
}

/**
 * Each resync reads the details of only one of the two Services, so this needs two resyncs in a row without a
 * write. Where denials are limited, it can take several to find out whether health may be read.
 */
export async function assertStopsWriting(sim) {
  for (let resyncs = 0, quiet = 0; resyncs < MAX_RESYNCS; resyncs++) {
    const [before, since] = [sim.process.writes.length, Date.now()];
    await sim.advance(PERIOD_MS);
    quiet = sim.process.writes.length - before <= countRetriedRights(sim, since) ? quiet + 1 : 0;
    if (quiet === NAMES.length) return;
  }
  assert.fail(`Promise 7: the controller never stops writing: ${sim.process.writes.slice(-5).join(', ')}.`);
}

/** A denied write may be tried again every few minutes, in case the right has been granted. */
function countRetriedRights({ cloud }, since) {
  const denied = cloud.denials().filter(({ write }) => write);
  const isRare = (call) =>
    denied.every(
      (other) =>
        other === call ||
        other.action !== call.action ||
        Math.abs(other.receivedAt - call.receivedAt) > 4 * PERIOD_MS,
    );
  return denied.filter((call) => call.receivedAt >= since && isRare(call)).length;
}

/** Makes the cloud look as a predecessor would have left it, and starts again. */
export async function assertTakeoverChangesNothing(sim) {
  const { state } = sim.cloud;
  sim.process.kill();
  for (const resource of ['balancers', 'networkBalancers', 'targetGroups'].flatMap((kind) => [
    ...state[kind].values(),
  ])) {
    if (resource.tags['outrigger.ccm/memory'] && sim.balancerType === 'LBU')
      resource.healthCheck.unhealthyThreshold = 6;
    resource.tags = Object.fromEntries(
      Object.entries(resource.tags).filter(([key]) => !key.startsWith('outrigger.ccm/')),
    );
  }
  for (const { tags } of state.groups.values()) delete tags['outrigger.ccm/balancer'];
  for (const name of sim.services.keys()) await sim.dropStoredState(name);
  await sim.restart();
  await sim.advance(SETTLE_MS);
  const isExpected = (write) =>
    TAG_WRITE.test(write) ||
    (sim.policy.mayLack('routes') && ROUTE_WRITE.test(write)) ||
    // A Node that joined while a right was missing gets its further labels.
    (sim.policy.wasSwitched && write.startsWith('patch ip-'));
  assert.deepEqual(
    sim.process.writes.filter((write) => !isExpected(write)),
    [],
    'Promise 6: taking over changed something.',
  );
}

export async function assertLeavesNothing(sim) {
  await sim.nodePool?.remove();
  await sim.nodePool?.assertSettles();
  for (const name of NAMES) await sim.remove(name);
  if (sim.retainedServices.size > 0 && !sim.replaces) await reclaimAndRemove(sim);
  await eventuallyWithinResyncs(sim, () => {
    for (const name of NAMES) sim.deleteReplacedBalancers(name);
    assert.deepEqual([...sim.services.keys()], [], 'Promise 2: a Service still has its finalizer.');
    assert.deepEqual(
      sim.invariants.snapshot(),
      sim.invariants.original,
      'Promise 2: something is left over.',
    );
  });
  const { secretAccessKey } = sim.cloud.credentials;
  assert.ok(!sim.log.some((line) => line.includes(secretAccessKey)), 'Promise 8: the secret key was logged.');
}

/**
 * Deletes retained balancers by re-creating and then deleting their Services. Each must be adopted again with
 * its old address.
 */
async function reclaimAndRemove(sim) {
  await assertConverges(sim);
  const names = [...sim.retainedServices];
  for (const name of names) sim.deleteUnadoptableBalancers(name);
  const addresses = () => names.flatMap((name) => sim.balancersOf(name).map(({ dnsName }) => dnsName));
  const retained = addresses();
  for (const name of names) await sim.apply(name, PLAIN);
  await assertConverges(sim);
  const lost = retained.filter((address) => !addresses().includes(address));
  assert.deepEqual(lost, [], 'Promise 7: a retained balancer did not come back.');
  for (const name of names) await sim.remove(name);
}

function assertServed(sim, name, spec) {
  const service = sim.services.get(name);
  const balancers = sim.balancersOf(name);
  const condition = service?.status.conditions?.find(({ type }) => type === 'LoadBalancerReady');
  if (!spec) {
    const keptIds = sim.retainedServices.has(name)
      ? balancers.flatMap(({ groupIds, arn }) => [...groupIds, arn])
      : [];
    const isKept = ({ id, instanceIds, targets }) =>
      (instanceIds ?? targets ?? []).length === 0 && (id ? keptIds.includes(id) : keptIds.length > 0);
    const left = sim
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
  const targetGroups = sim.ownedBy(name, 'targetGroups');
  if (spec.invalid) {
    assert.match(
      condition?.message ?? '',
      /healthcheck-interval/,
      `Promise 5: ${name} does not report its invalid annotation.`,
    );
    // A balancer that never appeared in this Service's status may belong to an earlier Service of the same
    // name, so it gets no backends.
    if (!service.status.loadBalancer.ingress) return;
    const shown = service.status.loadBalancer.ingress.map(({ hostname }) => hostname);
    return checkBackends(
      sim,
      spec,
      balancers.filter(({ dnsName }) => shown.includes(dnsName)),
      check,
    );
  }
  const balancerType = balancerTypeOf(spec, sim);
  const isTaken =
    sim.sameName && balancers.length === 0 && NAMES.some((other) => sim.balancersOf(other).length > 0);
  if (isTaken) return check(condition?.reason, 'NameTaken', 'condition');

  check(condition?.status, 'True', 'condition');
  check(
    service.status.conditions.find(({ type }) => type === 'LoadBalancerReplacing')?.message,
    undefined,
    'replacement',
  );
  check(balancers.length, balancerType === 'LBU' && sim.twoLbus ? 2 : 1, 'number of balancers');
  check(
    service.status.loadBalancer.ingress?.map(({ hostname }) => hostname).sort(),
    balancers.map(({ dnsName }) => dnsName).sort(),
    'address',
  );
  check(targetGroups.length, balancerType === 'NLB' ? spec.ports.length : 0, 'number of target groups');

  for (const { name: balancerName, dnsName, listeners, tags, groupIds, subnetIds, publicIp } of balancers) {
    if (spec.shape) check(balancerName, chosenNameOf(name, spec, sim) ?? balancerName, 'name');
    for (const port of PORTS) {
      for (const [client, ip] of Object.entries(CLIENTS))
        check(
          sim.cloud.hasPath(dnsName, port, ip),
          allows(spec, port, client),
          `path for the ${client} to ${port}`,
        );
    }
    const wantedSubnetIds = subnetIdsOf(spec, sim);
    if (wantedSubnetIds) check(subnetIds.toSorted(), wantedSubnetIds.toSorted(), 'subnets');
    const isPooled = sim.pool.some(({ address }) => address === publicIp);
    // Where a balancer's tags cannot change, the record that we chose its IP can go with its Service.
    if (!sim.everRetained.has(name) || !sim.policy.mayLack('changingTags') || spec.pooledIp)
      check(isPooled, spec.pooledIp && balancerType === 'LBU', 'public IP');
    const certificates = listeners.flatMap(({ certificateId }) => certificateId ?? []);
    check(
      certificates,
      spec.ports.includes(443) && spec.certificate !== undefined
        ? [sim.certificates[spec.certificate].id]
        : [],
      'certificate',
    );
    checkTags(sim, spec, tags, condition, check);
    check(
      sim.ownedBy(name, 'groups').filter(({ id }) => !groupIds.includes(id)),
      [],
      'spare groups',
    );
  }
  for (const balancer of balancers) {
    const { ports, healthCheckNodePort } = service.spec;
    const listenerStates = ports.map(({ port }) => listenerSettings(balancer, targetGroups, port));
    const lacksProxy = balancerType === 'NLB' && sim.policy.lacks('targetAttributes');
    // Once tags can no longer be read, the balancer is adopted anew, with whatever a right had kept from it.
    // So is a retained one that has no group to hold its state.
    const wasAdopted =
      sim.policy.wasSwitched || (sim.everRetained.has(name) && sim.policy.mayLack('readingTags'));
    const isSuppressed = wasAdopted && /proxy-protocol was not in effect/.test(condition.message);
    if (spec.proxy && lacksProxy && !isSuppressed)
      assert.match(
        condition.message,
        /TargetGroupAttributes/,
        `Promise 5: ${name} does not report a missing permission.`,
      );
    const crossZone = spec.crossZone && balancerType !== 'LBU';
    check(
      listenerStates.map((state) => [state.nodePort, state.proxy, state.crossZone]),
      ports.map(({ nodePort }) => [nodePort, spec.proxy && !lacksProxy && !isSuppressed, crossZone]),
      'listeners',
    );
    const probeable = spec.local
      ? [healthCheckNodePort]
      : [KUBE_PROXY_PORT, ...ports.map(({ nodePort }) => nodePort)];
    check(
      listenerStates.filter(({ probedPort }) => !probeable.includes(probedPort)),
      [],
      'health check',
    );
  }
  checkBackends(sim, spec, balancers, check);
}

/** If the policy prevents setting or removing a tag, the condition must say so. */
function checkTags({ policy }, spec, tags, condition, check) {
  const wanted = spec.tags?.split(',') ?? [];
  const present = ['a', 'b'].filter((key) => key in tags).map((key) => `${key}=${tags[key]}`);
  const isStale = (tag) => !wanted.some((other) => other[0] === tag[0]);
  const isExcused = (what, message) => policy.lacks(what) && message.test(condition.message);
  const kept = isExcused('removingTags', /stay on.*allow/) ? present.filter((tag) => !isStale(tag)) : present;
  if (isExcused('changingTags', /cannot be set.*allow/)) check(kept.filter(isStale), [], 'tags');
  else check(kept, wanted, 'tags');
}

/** What the cloud does with a connection to this port, in the same terms for every kind of balancer. */
function listenerSettings({ listeners, attributes, backendPolicies, healthCheck }, targetGroups, port) {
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

function checkBackends(sim, spec, balancers, check) {
  const isBackend = ({ leftBy, labels }) =>
    (!leftBy || leftBy === 'notReady') && (!spec.pool || labels?.pool === spec.pool);
  const idsOf = (machines) => machines.map(({ instance }) => instance.id);
  // A stopped instance may stay registered or not.
  const stopped = idsOf(sim.machines.filter(({ leftBy }) => leftBy === 'stop'));
  const registries = balancers.flatMap((balancer) =>
    balancer.arn
      ? sim.targetGroupsBehind(balancer).map(({ targets }) => targets.map(({ id }) => id))
      : [balancer.instanceIds],
  );
  for (const ids of registries)
    check(
      ids.filter((id) => !stopped.includes(id)).sort(),
      idsOf(sim.machines.filter(isBackend)).sort(),
      'backends',
    );
}
