import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { allows, CLIENTS, listenerOf, NAMES, PORTS } from './model.ts';

const KINDS = ['balancers', 'networkBalancers', 'targetGroups', 'groups'];

/** Checks the promises that must hold after every single write. */
export class Referee {
  #fouls = [];

  constructor(scene) {
    this.scene = scene;
    /** The cloud before the controller touched it. */
    this.original = this.snapshot();
  }

  snapshot() {
    const copy = structuredClone(KINDS.map((kind) => this.scene.cloud.state[kind]));
    // Without the right to remove its own tags, the controller empties them.
    for (const { tags } of this.scene.policy.mayLack('removingTags') ? copy.at(-1).values() : []) {
      for (const key in tags)
        if (key.startsWith('outrigger.ccm/') && tags[key] === '') Reflect.deleteProperty(tags, key);
    }
    return copy;
  }

  assertNoFoul() {
    if (this.#fouls.length > 0) assert.fail(this.#fouls[0]);
  }

  async watch(action, send) {
    const paths = this.#promisedPaths();
    const forbidden = this.#forbiddenPaths();
    const spared = this.#spared();
    try {
      return await send();
    } finally {
      this.#checkOwnership(action);
      const now = this.#spared();
      if (!isDeepStrictEqual(spared.paused, now.paused))
        this.#fouls.push(`Promise 1: ${action} changed what is paused.`);
      if (!spared.retained.every((address) => now.retained.includes(address)))
        this.#fouls.push(`Promise 1: ${action} deleted what is retained.`);
      for (const path of this.#forbiddenPaths().filter((path) => !forbidden.includes(path)))
        this.#fouls.push(`Promise 5: ${action} let ${path}.`);
      for (const { host, port, ip, excuses } of paths) {
        const obstacle = this.scene.cloud.obstacle(host, port, ip);
        if (obstacle && !excuses.includes(action))
          this.#fouls.push(`Promise 3: ${action} cut ${ip} off from port ${port}. ${obstacle}`);
      }
    }
  }

  checkNodeDeletion(name) {
    const { instance } = this.scene.machines.find((machine) => machine.name === name);
    if (instance.state !== 'terminated')
      this.#fouls.push(`Promise 4: ${name} was deleted while ${instance.state}.`);
  }

  /** What users have put beyond the controller's reach. */
  #spared() {
    const { scene } = this;
    const isKept = (name) =>
      scene.retainers.has(name) && scene.wishes.get(name).every((wish) => wish?.retain ?? true);
    return {
      paused: structuredClone([...scene.standingBy].map((name) => scene.ownedBy(name, ...KINDS))),
      retained: NAMES.filter((name) => isKept(name) && !scene.wishes.get(name).at(-1)).flatMap((name) =>
        scene.balancersOf(name).map(({ dnsName }) => dnsName),
      ),
    };
  }

  /** The paths that exist now, and that every wish which the controller may be acting on allows. */
  #promisedPaths() {
    const { cloud, wishes } = this.scene;
    return NAMES.flatMap((name) => {
      const versions = wishes.get(name) ?? [];
      const hosts =
        this.scene.services.get(name)?.status.loadBalancer.ingress?.map(({ hostname }) => hostname) ?? [];
      return PORTS.flatMap((port) => {
        const clients = Object.keys(CLIENTS).filter((client) =>
          versions.every((wish) => wish && allows(wish, port, client)),
        );
        if (clients.length === 0) return [];
        const varies = (aspect) => new Set(versions.map(aspect)).size > 1;
        const replacesListener = port === 443 && this.scene.policy.mayLack('swappingCertificates');
        const excuses = [
          replacesListener && varies((wish) => wish.certificate) && 'DeleteLoadBalancerListeners',
          varies((wish) => listenerOf(wish, port)) && 'DeleteLoadBalancerListeners',
          varies((wish) => wish.subnets?.[0]) && 'DetachLoadBalancerFromSubnets',
        ];
        return hosts.flatMap((host) =>
          clients.map((client) => ({ host, port, ip: CLIENTS[client], excuses })),
        );
      });
    }).filter(({ host, port, ip }) => cloud.hasPath(host, port, ip));
  }

  /** The paths that exist now, and that no wish which the controller may be acting on allows. */
  #forbiddenPaths() {
    const { scene } = this;
    return NAMES.filter((name) => !scene.opened.has(name)).flatMap((name) => {
      const versions = scene.wishes.get(name) ?? [];
      return scene.balancersOf(name).flatMap(({ dnsName }) =>
        PORTS.flatMap((port) =>
          Object.entries(CLIENTS)
            .filter(([client]) => !versions.some((wish) => wish && allows(wish, port, client)))
            .filter(([, ip]) => scene.cloud.hasPath(dnsName, port, ip))
            .map(([client]) => `the ${client} reach port ${port} of ${name}`),
        ),
      );
    });
  }

  #checkOwnership(action) {
    const { cloud, cluster, userGroup, secondNodeGroup } = this.scene;
    const sharedIds = [cluster.nodeGroup.id, userGroup.id, secondNodeGroup.id];
    KINDS.forEach((kind, index) => {
      for (const [id, before] of this.original[index]) {
        const now = cloud.state[kind].get(id);
        const isIntact = sharedIds.includes(id)
          ? before.rules.every((rule) => now?.rules.some((other) => isDeepStrictEqual(rule, other)))
          : isDeepStrictEqual(before, now);
        if (!isIntact) this.#fouls.push(`Promise 1: ${action} changed ${before.name}, which is not ours.`);
      }
    });
  }
}
