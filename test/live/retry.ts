import { setTimeout as sleep } from 'node:timers/promises';

/** A cloud can take minutes to release a deleted balancer's groups. */
const TIMEOUT_MS = 10 * 60_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;

/** Retries until the attempt succeeds, slowly enough for a real account's request budget. */
export async function retry<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const deadline = performance.now() + TIMEOUT_MS;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 1.5, LONGEST_PAUSE_MS)) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      // Retrying rejected keys does not help, and Outscale locks them out.
      if (
        [401, 403].includes(error.$metadata?.httpStatusCode ?? error.status) ||
        performance.now() > deadline
      )
        throw error;
    }
    await sleep(pauseMs);
  }
}
