import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { UserError } from '../base/errors.ts';
import { without } from '../base/lists.ts';
import type { Connection } from '../kube/connection.ts';
import { Election, type ElectionSettings } from '../kube/election.ts';
import type { Metrics } from '../metrics/metrics.ts';
import type { ControllerEntry } from './controllers.ts';
import type { Flags } from './flags.ts';
import { planMigration } from './migration.ts';

type RunGroup = (entries: readonly ControllerEntry[], signal: AbortSignal) => Promise<void>;

/** Which Leases the chosen controllers need. */
export interface Leadership {
  readonly elections: readonly Election[];
  /** Calls `run` for each group of controllers when its Leases are held. */
  lead(stop: AbortSignal, run: RunGroup): Promise<void>;
}

export async function planLeadership(
  chosen: readonly ControllerEntry[],
  flags: Flags,
  { connection, metrics, log }: { connection: Connection; metrics: Metrics; log: Logger },
): Promise<Leadership> {
  const isMigrating = flags['enable-leader-migration'];
  if (flags['leader-migration-config'] && !isMigrating) {
    log.warn('--leader-migration-config has no effect without --enable-leader-migration');
  }
  if (!flags['leader-elect']) {
    if (isMigrating)
      throw new UserError('--enable-leader-migration needs an election. Remove --leader-elect=false.');
    return { elections: [], lead: (stop, run) => run(chosen, stop) };
  }

  const settings = electionSettings(flags);
  const main = new Election(connection, settings, metrics, log);
  if (!isMigrating) {
    return { elections: [main], lead: (stop, run) => main.lead(stop, (signal) => run(chosen, signal)) };
  }

  const { leaseName, migrating, elsewhere } = await planMigration(chosen, flags['leader-migration-config']);
  if (leaseName === settings.name) throw new UserError('The migration Lease needs a name of its own.');
  for (const { name } of elsewhere) log.info(`--leader-migration-config leaves ${name} to another component`);
  const second = new Election(connection, { ...settings, name: leaseName }, metrics, log);
  return {
    elections: [main, second],
    lead: (stop, run) =>
      main.lead(stop, async (term) => {
        await Promise.all([
          run(without(chosen, [...migrating, ...elsewhere]), term),
          second.lead(term, (signal) => run(migrating, signal)),
        ]);
      }),
  };
}

export function electionSettings(flags: Flags): ElectionSettings {
  const leaseDurationMs = flags['leader-elect-lease-duration'];
  const renewDeadlineMs = flags['leader-elect-renew-deadline'];
  const retryPeriodMs = flags['leader-elect-retry-period'];
  if (leaseDurationMs <= renewDeadlineMs) {
    throw new UserError('--leader-elect-lease-duration must be longer than --leader-elect-renew-deadline.');
  }
  if (renewDeadlineMs <= 1.2 * retryPeriodMs) {
    throw new UserError('--leader-elect-renew-deadline must be over 1.2 times --leader-elect-retry-period.');
  }
  return {
    namespace: flags['leader-elect-resource-namespace'],
    name: flags['leader-elect-resource-name'],
    // On the host's network, the old and the new pod of a rollout have the same host name.
    identity: `${hostname()}_${randomUUID()}`,
    leaseDurationMs,
    renewDeadlineMs,
    retryPeriodMs,
  };
}
