import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { UserError } from '../../base/errors.ts';
import { without } from '../../base/lists.ts';
import type { Connection } from '../../kube/connection.ts';
import { Election, type ElectionSettings } from '../../kube/election.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import type { ControllerDef } from '../controllers/definition.ts';
import type { Flags } from '../flags/flags.ts';
import { planMigration } from '../controllers/migration.ts';

/** Controllers that start together. */
export interface ControllerGroup {
  /** Undefined with `--leader-elect=false`. */
  readonly election?: Election;
  readonly controllers: readonly ControllerDef[];
}

/** Launches each group once this process leads its election and those of the groups before it. */
export async function runGroups(
  [group, ...later]: readonly ControllerGroup[],
  stop: AbortSignal,
  launch: (controllers: readonly ControllerDef[], signal: AbortSignal) => Promise<void>,
): Promise<void> {
  if (!group) return;
  const run = async (signal: AbortSignal): Promise<void> => {
    await Promise.all([launch(group.controllers, signal), runGroups(later, signal, launch)]);
  };
  await (group.election ? group.election.lead(stop, run) : run(stop));
}

/** One group, or two during a leader migration. */
export async function groupByLease(
  chosen: readonly ControllerDef[],
  flags: Flags,
  { connection, metrics, log }: { connection: Connection; metrics: Metrics; log: Logger },
): Promise<ControllerGroup[]> {
  const isMigrating = flags['enable-leader-migration'];
  if (flags['leader-migration-config'] && !isMigrating) {
    log.warn('--leader-migration-config has no effect without --enable-leader-migration');
  }
  if (!flags['leader-elect']) {
    if (isMigrating)
      throw new UserError('--enable-leader-migration needs an election. Remove --leader-elect=false.');
    return [{ controllers: chosen }];
  }

  const settings = electionSettings(flags);
  const main = new Election(connection, settings, metrics, log);
  if (!isMigrating) return [{ election: main, controllers: chosen }];

  const { leaseName, migrating, elsewhere } = await planMigration(chosen, flags['leader-migration-config']);
  if (leaseName === settings.name) throw new UserError('The migration Lease needs a name of its own.');
  for (const { name } of elsewhere) log.info(`--leader-migration-config leaves ${name} to another component`);
  const migration = new Election(connection, { ...settings, name: leaseName }, metrics, log);
  return [
    { election: main, controllers: without(chosen, [...migrating, ...elsewhere]) },
    { election: migration, controllers: migrating },
  ];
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
