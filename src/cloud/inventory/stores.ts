import type { CloudSnapshot } from '../model/snapshot.ts';

/** What a write did to one resource. Applying it to a read that already shows the write changes nothing. */
export type Effect<T> = (seen: T | undefined) => T | undefined;

/**
 * The part of a resource that a late read must not set back: tags hold our state, a balancer's groups decide
 * which rules the Nodes need, and replacing a listener or a subnet a second time would interrupt traffic.
 */
export type GuardedPart<T> = (item: T) => unknown;

/** One kind of resource, in a cache or in the copy that a dry run edits. */
export interface Store<T> {
  readonly items: ReadonlyMap<string, T>;
  record(id: string, effect: Effect<T>, guarded?: GuardedPart<T>): void;
}

export type ItemOf<Kind extends keyof CloudSnapshot> =
  NonNullable<CloudSnapshot[Kind]> extends ReadonlyMap<string, infer T> ? T : never;

export type Stores = { readonly [Kind in keyof Required<CloudSnapshot>]: Store<ItemOf<Kind>> };

/** The results of an action that are known only after it has run. */
export interface Outcome {
  /** The ID or ARN of what it created. */
  readonly id?: string;
  readonly dnsName?: string;
  readonly isProvisioning?: boolean;
  /** The network of a new balancer. */
  readonly vpcId?: string;
  /** The address that was chosen for a balancer. */
  readonly publicIp?: string;
}
