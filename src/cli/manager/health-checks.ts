import type { CloudConnection } from '../../cloud/connect.ts';
import type { Election } from '../../kube/election.ts';
import type { Checks } from '../../metrics/health.ts';

/** A healthy watch responds every minute, and a dead one is replaced within another. */
const STALE_WATCH_MS = 3 * 60_000;
/** Longer, since a restart does not help while the API server is down. */
const STUCK_WATCH_MS = 10 * 60_000;

/** What the checks look at. The port opens first, and start-up fills this in as it goes. */
export interface HealthState {
  readonly elections: readonly Election[];
  cloud?: CloudConnection;
  caches?: readonly { readonly watchAgeMs: number; readonly resource: { readonly plural: string } }[];
}

export function healthChecks(health: HealthState): { live: Checks; ready: Checks } {
  const watches = (limitMs: number) => (): string | undefined => {
    const stale = health.caches?.filter(({ watchAgeMs }) => watchAgeMs > limitMs);
    return listed(
      `no response for ${limitMs / 60_000} minutes from the watch of`,
      stale?.map(({ resource }) => resource.plural),
    );
  };
  const leaseExpired = (): string | undefined =>
    health.elections.some(({ isLeaseExpired }) => isLeaseExpired) ? 'the Lease was not renewed' : undefined;
  return {
    live: { leaderElection: leaseExpired, watches: watches(STUCK_WATCH_MS) },
    ready: {
      startup: () => (health.caches ? undefined : 'not finished'),
      leaderElection: () =>
        health.elections.some(({ isFailing }) => isFailing)
          ? 'the Lease cannot be read or written'
          : leaseExpired(),
      watches: watches(STALE_WATCH_MS),
      cloudCredentials: () => listed('refused by', health.cloud?.refusingApis()),
      cloudRights: () => listed('the policy denies', health.cloud?.missingRights()),
    },
  };
}

function listed(problem: string, items: readonly string[] = []): string | undefined {
  return items.length > 0 ? `${problem} ${items.join(', ')}` : undefined;
}
