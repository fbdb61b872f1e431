// How orphans, and their deletion, are shown.
import type { DeletionResult, Findings } from '../../loadbalancer/gc/orphan-search.ts';
import type { Orphan } from '../../loadbalancer/gc/orphans.ts';
import type { Retained } from '../../loadbalancer/gc/unproven.ts';
import type { Line, Terminal } from '../output/terminal.ts';
import { EXIT, type Result } from './tool.ts';

const OUTCOME_STYLES = { deleted: 'green', kept: 'yellow', failed: 'red' } as const;

export function evidenceLines({ orphans, unproven }: Pick<Findings, 'orphans' | 'unproven'>): Line[] {
  const marked = unproven.map((each) => ({ ...each, title: `${each.title} (unproven)` }));
  return [...orphans, ...marked].flatMap(({ kind, id, title, evidence }): Line[] => [
    [['bold', title], kind === 'security_group' ? ` (${id})` : ''],
    ...evidence.map((clause) => [`  - ${clause}`]),
    [],
  ]);
}

export function retainedLines(heading: string, retained: readonly Retained[]): Line[] {
  if (retained.length === 0) return [];
  const lines = retained.map(({ name, address, service }) => [`  ${name} (${address}), from ${service}`]);
  return [[['bold', heading]], ...lines, []];
}

export function findingsJson({ orphans, unproven, retained }: Findings): object {
  return { orphans: orphans.map(orphanJson), unproven, retained };
}

export function orphanJson({ kind, id, title, evidence }: Orphan): object {
  return { kind, id, title, evidence };
}

/** Drives the deletions, of which there are `total`, and sums them up. */
export async function reportDeletions(
  terminal: Terminal,
  deletions: AsyncIterable<DeletionResult>,
  total: number,
): Promise<Result> {
  const outcomes: DeletionResult[] = [];
  const showProgress = (): void => terminal.progress(`Deleting: ${outcomes.length} of ${total} done`);
  showProgress();
  // Each result is printed at once, so that an interrupted run leaves a record.
  for await (const result of deletions) {
    const { orphan, outcome, error } = result;
    const why = outcome === 'kept' ? ': it is gone already, or needed after all' : error ? `: ${error}` : '';
    outcomes.push(result);
    await terminal.printToStderr([[[OUTCOME_STYLES[outcome], outcome], ` ${orphan.title}${why}`]]);
    showProgress();
  }
  const count = (wanted: DeletionResult['outcome']): number =>
    outcomes.filter(({ outcome }) => outcome === wanted).length;
  return {
    exitCode: count('failed') > 0 ? EXIT.failed : EXIT.clean,
    lines: [[['bold', `${count('deleted')} deleted, ${count('kept')} kept, ${count('failed')} failed.`]]],
    json: {
      orphans: outcomes.map(({ orphan, outcome, error }) => ({ ...orphanJson(orphan), outcome, error })),
    },
  };
}
