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
    return structuredClone(KINDS.map((kind) => this.scene.cloud.state[kind]));
  }

  assertNoFoul() {
    if (this.#fouls.length > 0) assert.fail(this.#fouls[0]);
  }

  async watch(action, send) {
    const paths = this.#promisedPaths();
    try {
      return await send();
    } finally {
      this.#checkOwnership(action);
      for (const { host, port, ip, isReplaceable } of paths) {
        const obstacle = this.scene.cloud.obstacle(host, port, ip);
        const isExcused = isReplaceable && action === 'DeleteLoadBalancerListeners';
        if (obstacle && !isExcused)
          this.#fouls.push(`Promise 3: ${action} cut ${ip} off from port ${port}. ${obstacle}`);
      }
    }
  }

  checkNodeDeletion(name) {
    const { instance } = this.scene.machines.find((machine) => machine.name === name);
    if (instance.state !== 'terminated')
      this.#fouls.push(`Promise 4: ${name} was deleted while ${instance.state}.`);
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
        const isReplaceable =
          clients.length > 0 && new Set(versions.map((wish) => listenerOf(wish, port))).size > 1;
        return hosts.flatMap((host) =>
          clients.map((client) => ({ host, port, ip: CLIENTS[client], isReplaceable })),
        );
      });
    }).filter(({ host, port, ip }) => cloud.hasPath(host, port, ip));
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
