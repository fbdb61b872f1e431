import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { allows, CLIENTS, listenerIdentity, NAMES, PORTS } from './model.ts';

const KINDS = ['balancers', 'networkBalancers', 'targetGroups', 'groups'];

/** Checks the invariants that must hold after every write. "Promise N" refers to docs/reliability.md. */
export class InvariantChecker {
  #violations = [];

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
    const paths = this.#promisedPaths();
    const forbidden = this.#forbiddenPaths();
    const protectedBefore = this.#protectedResources();
    try {
      return await send();
    } finally {
      this.#checkOwnership(action);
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

  checkNodeDeletion(name) {
    const { instance } = this.sim.machines.find((machine) => machine.name === name);
    if (instance.state !== 'terminated')
      this.#violations.push(`Promise 4: ${name} was deleted while ${instance.state}.`);
  }

  /** The resources that the controller must not change: those of paused Services, and retained balancers. */
  #protectedResources() {
    const { sim } = this;
    const isKept = (name) =>
      sim.retainedServices.has(name) && sim.specHistory.get(name).every((spec) => spec?.retain ?? true);
    return {
      paused: structuredClone([...sim.confirmedPaused].map((name) => sim.ownedBy(name, ...KINDS))),
      retained: NAMES.filter((name) => isKept(name) && !sim.specHistory.get(name).at(-1)).flatMap((name) =>
        sim.balancersOf(name).map(({ dnsName }) => dnsName),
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
      const hosts =
        this.sim.services.get(name)?.status.loadBalancer.ingress?.map(({ hostname }) => hostname) ?? [];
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
        ];
        return hosts.flatMap((host) =>
          clients.map((client) => ({ host, port, ip: CLIENTS[client], disruptiveActions })),
        );
      });
    }).filter(({ host, port, ip }) => cloud.hasPath(host, port, ip));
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
