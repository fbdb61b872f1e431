import type { Logger } from 'pino';
import type { Metrics } from '../metrics/metrics.ts';
import type { KubeClient } from './client.ts';
import type { Node, Service } from './objects.ts';
import type { WatchCache } from './watch-cache.ts';

/** What every controller is given. The caches are shared and synced; the client may be its own. */
export interface ControllerContext {
  readonly client: KubeClient;
  /** The client of another controller's account, for a write that only that account may make. */
  readonly clientOf: (account: string) => KubeClient;
  /** The pod's own client, which does all the watching. */
  readonly sharedClient: KubeClient;
  readonly nodes: WatchCache<Node>;
  readonly services: WatchCache<Service>;
  /** Aborts when this process must stop writing. */
  readonly signal: AbortSignal;
  readonly metrics: Metrics;
  readonly log: Logger;
}

export interface Controller {
  /** Resolves once the context's signal has aborted and the last write has ended. */
  run(): Promise<void>;
}
