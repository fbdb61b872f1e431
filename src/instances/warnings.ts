import type { Logger } from 'pino';
import type { ControllerContext } from '../kube/controller.ts';
import type { EventRecorder } from '../kube/events.ts';
import type { Node } from '../kube/objects.ts';

/** Events expire after an hour, and a warning that still applies must stay visible. */
const REPEAT_MS = 50 * 60_000;

export interface Warning {
  readonly reason: string;
  readonly message: string;
}

/** Reports what is wrong with a Node when it first appears, and not again at every check. */
export class NodeWarnings {
  /** By the Node's UID, then by message. */
  readonly #reportedAt = new Map<string, ReadonlyMap<string, number>>();

  constructor(
    nodes: ControllerContext['nodes'],
    private readonly events: EventRecorder,
  ) {
    nodes.onChange((before, after) => {
      if (before && !after) this.#reportedAt.delete(before.metadata.uid);
    });
  }

  /** `warnings` are all of the Node's current warnings. */
  report(node: Node, warnings: readonly Warning[], log: Logger): void {
    const { uid } = node.metadata;
    const now = performance.now();
    const current = warnings.map(({ reason, message }): [string, number] => {
      const reportedAt = this.#reportedAt.get(uid)?.get(message) ?? -Infinity;
      if (now - reportedAt < REPEAT_MS) return [message, reportedAt];
      this.events.warning(node, reason, message);
      log.warn({ reason }, message);
      return [message, now];
    });
    if (current.length > 0) this.#reportedAt.set(uid, new Map(current));
    else this.#reportedAt.delete(uid);
  }
}
