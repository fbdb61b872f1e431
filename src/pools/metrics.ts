import type { Metrics } from '../metrics/metrics.ts';
import { phaseOf } from './api/machines.ts';
import { PHASES } from './api/types.ts';
import type { PoolScope } from './observe/scope.ts';

export function measurePools(metrics: Metrics, scope: PoolScope): void {
  metrics.onScrape(metrics.machines, (gauge) => {
    for (const { metadata } of scope.pools())
      for (const phase of PHASES) gauge.set({ pool: metadata.name, phase }, 0);
    for (const machine of scope.machines()) gauge.inc({ pool: machine.spec.pool, phase: phaseOf(machine) });
  });
  metrics.onScrape(metrics.nodePoolCondition, (gauge) => {
    for (const { metadata, status } of scope.pools())
      for (const { type, status: value } of status?.conditions ?? [])
        gauge.set({ pool: metadata.name, condition: type }, Number(value === 'True'));
  });
}
