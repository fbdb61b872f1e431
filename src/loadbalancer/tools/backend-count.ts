import { healthBehind } from '../health/backends.ts';
import type { Observed } from '../observe/inputs.ts';
import type { LiveListener } from '../plan/context.ts';

export interface BackendCount {
  readonly registered: number;
  /** Undefined if health could not be read. */
  readonly healthy?: number;
}

export function countBehind(observed: Observed, listener: LiveListener): BackendCount {
  const registered = listener.backendIds.length;
  const known = healthBehind(observed, listener).filter(({ isAssumed }) => !isAssumed);
  if (registered > 0 && known.length === 0) return { registered };
  return { registered, healthy: known.filter(({ isHealthy }) => isHealthy).length };
}
