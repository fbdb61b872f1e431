import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { allows, CLIENTS, listenerIdentity, NAMES, OVERLAP_MS, PORTS } from './model.ts';

const KINDS = ['balancers', 'networkBalancers', 'targetGroups', 'groups'];

const DEREGISTRATIONS = [
  'DeregisterInstancesFromLoadBalancer',
  'DeregisterVmsInLoadBalancer',
  'DeregisterTargets',
];

/** Checks the invariants that must hold after every write. "Promise N" refers to docs/reliability.md. */
export class InvariantChecker {
  #violations = [];
  /** By Service: the addresses that a replacement has withdrawn, and when. */
  #withdrawn = new Map(NAMES.map((name) => [name, new Map()]));

  #everShown = new Set();

  constructor(sim) {
    this.sim = sim;
    /** The cloud before the controller touched it. */
    this.original = this.snapshot();
  }

  snapshot() {
    const copy = structuredClone(KINDS.map((kind) => this.sim.cloud.state[kind]));
    // Without the right to remove its own tags, the controller empties them.
    for (const { tags } of this.sim.policy.mayLack('removingTags') ? copy.at(-1).values() : []) {
      for (const key in tags)
        if (key.startsWith('outrigger.ccm/') && tags[key] === '') Reflect.deleteProperty(tags, key);
    }
    return copy;
  }

  assertNoViolation() {
    if (this.#violations.length > 0) assert.fail(this.#violations[0]);
  }

  async watch(action, send) {
    if (
      action === 'CreateLoadBalancer' &&
      !this.sim.replaces &&
      !NAMES.some((name) => this.#mayLackBalancer(name))
    )
      this.#violations.push('Promise 3: a balancer was to be built in place of one that is in use.');
    const paths = this.#promisedPaths();
    const forbidden = this.#forbiddenPaths();
    const protectedBefore = this.#protectedResources();
    try {
      return await send();
    } finally {
      this.#checkOwnership(action);
      if (action === 'CreateLoadBalancer') this.#checkGenerations();
      const now = this.#protectedResources();
      if (!isDeepStrictEqual(protectedBefore.paused, now.paused))
        this.#violations.push(`Promise 1: ${action} changed what is paused.`);
      if (!protectedBefore.retained.every((address) => now.retained.includes(address)))
        this.#violations.push(`Promise 1: ${action} deleted what is retained.`);
      for (const path of this.#forbiddenPaths().filter((path) => !forbidden.includes(path)))
        this.#violations.push(`Promise 5: ${action} let ${path}.`);
      for (const { host, port, ip, disruptiveActions } of paths) {
        const obstacle = this.sim.cloud.obstacle(host, port, ip);
        if (obstacle && !disruptiveActions.includes(action))
          this.#violations.push(`Promise 3: ${action} cut ${ip} off from port ${port}. ${obstacle}`);
      }
    }
  }

  checkKubeWrite(before, after) {
    const { name } = after.metadata;
    const machine = this.sim.machines.find((each) => each.name === name);
    // The pods of a new Node cannot be reached if the cloud refuses its route.
    const wasRouted = before.status.conditions?.some(({ type }) => type === 'NetworkUnavailable');
    const needsRefusedRoute = this.sim.refusals.has('CreateRoute') && !wasRouted;
    if (
      machine?.instance.state === 'running' &&
      isWorking(before) &&
      !needsRefusedRoute &&
      !isSchedulable(after)
    )
      this.#violations.push(`Promise 4: the working Node ${name} was made unschedulable.`);
    const addresses = [...this.sim.services.values()]
      .flatMap(({ status }) => status.loadBalancer.ingress ?? [])
      .map(({ hostname }) => hostname);
    for (const address of addresses) this.#everShown.add(address);
    if (new Set(addresses).size < addresses.length)
      this.#violations.push('Promise 1: two Services show one address.');
    // A Service that every spec wants a balancer for keeps its address for as long as the balancer has it.
    if (machine || !this.sim.specHistory.get(name).every(Boolean)) return;
    const shown = (service) => service?.status.loadBalancer.ingress?.map(({ hostname }) => hostname) ?? [];
    for (const { dnsName } of this.sim.balancersOf(name)) {
      if (!shown(before).includes(dnsName) || shown(after).includes(dnsName)) continue;
      if (this.sim.replaces && shown(after).length > 0) this.#checkNewAddress(name, dnsName, shown(after));
      else this.#violations.push(`Promise 3: the address of ${name} was withdrawn.`);
    }
  }

  /** Whoever could connect to the old address can connect to the new one, unless it was changed by hand. */
  #checkNewAddress(name, oldHost, newHosts) {
    const { cloud, specHistory, wasTampered } = this.sim;
    this.#withdrawn.get(name).set(oldHost, Date.now());
    for (const port of wasTampered ? [] : PORTS) {
      for (const [client, ip] of Object.entries(CLIENTS)) {
        const isPromised =
          specHistory.get(name).every((spec) => allows(spec, port, client)) &&
          cloud.hasPath(oldHost, port, ip);
        const obstacle = isPromised && newHosts.map((host) => cloud.obstacle(host, port, ip)).find(Boolean);
        if (obstacle)
          this.#violations.push(`Promise 3: ${name} was published too early for the ${client}. ${obstacle}`);
      }
    }
  }

  #checkGenerations() {
    const { sim } = this;
    const most = 2 * (sim.balancerType === 'LBU' && sim.twoLbus ? 2 : 1);
    for (const name of NAMES.filter((each) => !sim.mayRetainReplaced.has(each)))
      if (sim.balancersOf(name).length > most)
        this.#violations.push(`Promise 2: ${name} has more than two generations.`);
  }

  checkNodeDeletion(name) {
    const { instance } = this.sim.machines.find((machine) => machine.name === name);
    if (instance.state !== 'terminated')
      this.#violations.push(`Promise 4: ${name} was deleted while ${instance.state}.`);
  }

  #mayLackBalancer(name) {
    const { sim } = this;
    const shown = sim.services.get(name)?.status.loadBalancer.ingress?.map(({ hostname }) => hostname) ?? [];
    const inUse = sim.balancersOf(name).filter(({ dnsName }) => shown.includes(dnsName));
    const wanted = sim.balancerType === 'LBU' && sim.twoLbus ? 2 : 1;
    return (sim.specHistory.get(name) ?? []).some(Boolean) && inUse.length < wanted;
  }

  /** The resources that the controller must not change: those of paused Services, and retained balancers. */
  #protectedResources() {
    const { sim } = this;
    const isKept = (name) =>
      sim.retainedServices.has(name) && sim.specHistory.get(name).every((spec) => spec?.retain ?? true);
    // A successor that was never published is not retained.
    const isKnownToClients = (address) => !sim.replaces || this.#everShown.has(address);
    return {
      paused: structuredClone([...sim.confirmedPaused].map((name) => sim.ownedBy(name, ...KINDS))),
      retained: NAMES.filter((name) => isKept(name) && !sim.specHistory.get(name).at(-1)).flatMap((name) =>
        sim
          .balancersOf(name)
          .map(({ dnsName }) => dnsName)
          .filter(isKnownToClients),
      ),
    };
  }

  /**
   * The open client paths that must stay open, because every spec that the controller may be acting on allows
   * them.
   */
  #promisedPaths() {
    const { cloud, specHistory } = this.sim;
    return NAMES.flatMap((name) => {
      const versions = specHistory.get(name) ?? [];
      const shown =
        this.sim.services.get(name)?.status.loadBalancer.ingress?.map(({ hostname }) => hostname) ?? [];
      const cached = [...this.#withdrawn.get(name)].flatMap(([host, at]) =>
        Date.now() < at + OVERLAP_MS ? host : [],
      );
      const hosts = [...shown, ...cached];
      return PORTS.flatMap((port) => {
        const clients = Object.keys(CLIENTS).filter((client) =>
          versions.every((spec) => spec && allows(spec, port, client)),
        );
        if (clients.length === 0) return [];
        const varies = (aspect) => new Set(versions.map(aspect)).size > 1;
        const replacesListener = port === 443 && this.sim.policy.mayLack('swappingCertificates');
        const disruptiveActions = [
          replacesListener && varies((spec) => spec.certificate) && 'DeleteLoadBalancerListeners',
          varies((spec) => listenerIdentity(spec, port)) && 'DeleteLoadBalancerListeners',
          varies((spec) => spec.subnets?.[0]) && 'DetachLoadBalancerFromSubnets',
          // Kubernetes has stopped serving the old node port, so there is nothing to wait for.
          this.sim.slowCloud && varies((spec) => spec.nodePorts) && 'ModifyListener',
          // Backends that a repair has just let back in were unhealthy when the controller read their health.
          ...(this.sim.slowCloud && this.sim.wasTampered ? ['ModifyListener', ...DEREGISTRATIONS] : []),
          ...(this.#mayDropLastBackend() ? DEREGISTRATIONS : []),
        ];
        return hosts.flatMap((host) =>
          clients.map((client) => ({ host, port, ip: CLIENTS[client], disruptiveActions })),
        );
      });
    }).filter(({ host, port, ip }) => cloud.hasPath(host, port, ip));
  }

  /** Without the right to read health, or once backends have waited their ten minutes for a successor. */
  #mayDropLastBackend() {
    const { slowCloud, balancerType, replaces, policy, startedAt } = this.sim;
    return (
      (slowCloud && (balancerType !== 'NLB' || replaces) && policy.mayLack('classicHealth')) ||
      Date.now() - startedAt > 600_000
    );
  }

  /** The open client paths that are not allowed by any spec that the controller may be acting on. */
  #forbiddenPaths() {
    const { sim } = this;
    return NAMES.filter((name) => !sim.manuallyOpened.has(name)).flatMap((name) => {
      const versions = sim.specHistory.get(name) ?? [];
      return sim.balancersOf(name).flatMap(({ dnsName }) =>
        PORTS.flatMap((port) =>
          Object.entries(CLIENTS)
            .filter(([client]) => !versions.some((spec) => spec && allows(spec, port, client)))
            .filter(([, ip]) => sim.cloud.hasPath(dnsName, port, ip))
            .map(([client]) => `the ${client} reach port ${port} of ${name}`),
        ),
      );
    });
  }

  #checkOwnership(action) {
    const { cloud, cluster, userGroup, secondNodeGroup } = this.sim;
    const sharedIds = [cluster.nodeGroup.id, userGroup.id, secondNodeGroup.id];
    KINDS.forEach((kind, index) => {
      for (const [id, before] of this.original[index]) {
        const now = cloud.state[kind].get(id);
        const isIntact = sharedIds.includes(id)
          ? before.rules.every((rule) => now?.rules.some((other) => isDeepStrictEqual(rule, other)))
          : isDeepStrictEqual(before, now);
        if (!isIntact)
          this.#violations.push(`Promise 1: ${action} changed ${before.name}, which is not ours.`);
      }
    });
  }
}

function isSchedulable({ spec, status }) {
  const isUnrouted = status.conditions.some(
    ({ type, status }) => type === 'NetworkUnavailable' && status === 'True',
  );
  return !isUnrouted && !spec.taints?.some(({ key }) => key.startsWith('node.cloudprovider.'));
}

function isWorking(node) {
  return (
    isSchedulable(node) &&
    node.status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True')
  );
}
