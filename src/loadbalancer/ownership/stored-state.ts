import type { Tags } from '../../cloud/model/resources.ts';
import type { Service } from '../../kube/objects.ts';
import { isKnownToUs, type Owned } from './ownership.ts';
import { digest, type Entries, entriesInGroup, entriesInStatus, FORMAT, readEntries } from './state-codec.ts';

const ADOPTED = 'adopted';
const COUNT = 'n:';
const UNREAD_ATTRIBUTES = 'unread-attributes';

/** The state that is stored outside the balancers' tags, if any. It is newer than theirs, or it would be gone. */
export function fallbackEntries(service: Service, { groups }: Owned): Entries | undefined {
  return [entriesInStatus(service), ...groups.map(entriesInGroup)].find((entries) => entries.has(FORMAT));
}

/**
 * What is stored about a Service's balancers, and what the plan wants stored from now on. An entry that
 * planning does not keep is dropped.
 */
export class StoredState {
  /** Whether a balancer is still as a predecessor left it. */
  readonly adopting: boolean;
  readonly adopted: boolean;
  readonly #existing: Entries;
  readonly #kept = new Set<string>();

  constructor(balancers: readonly { readonly tags: Tags }[], fallback?: Entries) {
    // State ends with the balancers that it is about.
    this.#existing = new Set(balancers.flatMap(({ tags }) => [...(fallback ?? readEntries(tags))]));
    this.adopting = !fallback && !balancers.every(isKnownToUs);
    this.adopted = this.wasTrueAtAdoption(ADOPTED, true);
  }

  get existing(): Entries {
    return this.#existing;
  }

  get entries(): Entries {
    return this.#kept;
  }

  /** How many balancers the Service was given. */
  get count(): number | undefined {
    const entry = [...this.#existing].find((known) => known.startsWith(COUNT));
    return entry === undefined ? undefined : Number(entry.slice(COUNT.length));
  }

  keepCount(count: number): void {
    this.keep(COUNT + String(count));
  }

  has(entry: string): boolean {
    return this.#existing.has(entry);
  }

  keep(entry: string): void {
    this.#kept.add(entry);
  }

  /** For a plan that could not look at everything, and so cannot tell what is no longer needed. */
  keepAll(): void {
    for (const entry of this.#existing) this.keep(entry);
  }

  /** Whether something was so at adoption. `isSo` says whether it is now. */
  wasTrueAtAdoption(entry: string, isSo: boolean): boolean {
    const wasTrueAtAdoption = this.#existing.has(entry) || (this.adopting && isSo);
    if (wasTrueAtAdoption) this.keep(entry);
    return wasTrueAtAdoption;
  }

  /**
   * Whether to leave a difference alone, because a predecessor left it so. That lasts until either side of
   * the difference changes.
   */
  inherits(what: string, live: unknown, wanted: unknown, isPredecessorsWay = true): boolean {
    return this.adopted && this.wasTrueAtAdoption(inheritedEntry(what, live, wanted), isPredecessorsWay);
  }

  /** Attributes that could not be read at adoption are adopted once they can be. */
  noteUnreadAttributes(): void {
    this.wasTrueAtAdoption(UNREAD_ATTRIBUTES, true);
  }

  inheritsAttribute(name: string, live: unknown, wanted: unknown, isPredecessorsWay: boolean): boolean {
    if (isPredecessorsWay && this.has(UNREAD_ATTRIBUTES)) {
      this.keep(inheritedEntry(name, live, wanted));
      return true;
    }
    return this.inherits(name, live, wanted, isPredecessorsWay);
  }
}

function inheritedEntry(what: string, live: unknown, wanted: unknown): string {
  return `i:${digest(what, live, wanted)}`;
}
