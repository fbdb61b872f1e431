import type { Account } from '../account.ts';

/** A classic balancer or a target group. */
interface Prober {
  probedSince?: Record<string, number>;
}

export function startWarmup({ behaviour }: Account, prober: Prober, ids: string[]): void {
  if (behaviour.backendWarmupMs === 0) return;
  const now = Date.now();
  prober.probedSince = { ...prober.probedSince, ...Object.fromEntries(ids.map((id) => [id, now])) };
}

export function isWarmingUp({ behaviour }: Account, { probedSince }: Prober, id: string): boolean {
  const since = probedSince?.[id];
  return since !== undefined && Date.now() < since + behaviour.backendWarmupMs;
}
