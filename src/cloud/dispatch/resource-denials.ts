import type { CloudError } from '../calls/cloud-error.ts';
import type { Candidate } from './catalogue.ts';
import { Refusals, WRITE_PAUSE } from './refusals.ts';

const MAX_REMEMBERED = 10_000;

/** What a write changes. */
export interface Target {
  readonly ids: readonly string[];
  /** Whether it exists and has the cluster's tags. Undefined if its tags cannot be read. Asked after a denial. */
  isTagged(): Promise<boolean | undefined>;
}

/**
 * A policy such as that of kOps allows a write only on resources with the cluster's tags. A denial on any other
 * resource says nothing about the rest, so it is remembered for that resource alone.
 */
export class ResourceDenials {
  readonly #denied = new Refusals();
  readonly #allowed = new Set<string>();

  /** The remembered denial for this call on this resource. If there is one, the call must not be sent. */
  activeDenial({ key }: Candidate, id: string): CloudError | undefined {
    return this.#denied.waitMs(`${key} ${id}`, WRITE_PAUSE) > 0
      ? this.#denied.errorOf(`${key} ${id}`)
      : undefined;
  }

  noteAllowed({ key }: Candidate, { ids }: Target): void {
    if (this.#allowed.size > MAX_REMEMBERED) this.#allowed.clear();
    for (const id of ids) {
      this.#allowed.add(`${key} ${id}`);
      this.#denied.delete(`${key} ${id}`);
    }
  }

  /** Remembers the denial and resolves to true if it may be about this resource alone. */
  async noteDenied(
    candidate: Candidate,
    target: Target,
    error: CloudError,
    isAllowedElsewhere: boolean,
  ): Promise<boolean> {
    const keys = target.ids.map((id) => `${candidate.key} ${id}`);
    const wasWithdrawn = keys.some((key) => this.#allowed.has(key));
    const wasNeverGranted = candidate.capability !== undefined && !isAllowedElsewhere;
    const isTagged = await target.isTagged().catch(() => false);
    const isForAll = isTagged ?? (wasWithdrawn || wasNeverGranted);
    if (isForAll && candidate.capability) return false;
    this.#denied.deleteOlderThan(2 * WRITE_PAUSE.maxMs);
    for (const key of keys) this.#denied.add(key, error);
    return !isForAll;
  }
}
