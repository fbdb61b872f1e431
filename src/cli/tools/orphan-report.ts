// How orphans, and their deletion, are shown.
import type { DeletionResult } from '../../loadbalancer/gc/orphan-search.ts';
import type { Retained } from '../../loadbalancer/gc/unproven.ts';
import type { Line, Terminal } from '../output/terminal.ts';
import { EXIT, type Result } from './tool.ts';

/** Something of a Service's, or an instance of a node pool. */
export interface Leftover {
  readonly kind: string;
  readonly id: string;
  readonly title: string;
  readonly evidence: readonly string[];
}

export interface Listing {
  readonly orphans: readonly Leftover[];
  readonly unproven: readonly Leftover[];
  readonly retained: readonly Retained[];
}

export type Deletion = Omit<DeletionResult, 'orphan'> & { readonly orphan: Leftover };

const OUTCOME_STYLES = { deleted: 'green', kept: 'yellow', failed: 'red' } as const;

export function evidenceLines({ orphans, unproven }: Listing): Line[] {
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

export function findingsJson({ orphans, unproven, retained }: Listing): object {
  return { orphans: orphans.map(orphanJson), unproven, retained };
}

export function orphanJson({ kind, id, title, evidence }: Leftover): object {
  return { kind, id, title, evidence };
}

/** Drives the deletions, of which there are `total`, and sums them up. */
export async function reportDeletions(
  terminal: Terminal,
  batches: readonly AsyncIterable<Deletion>[],
  total: number,
): Promise<Result> {
  const outcomes: Deletion[] = [];
  const showProgress = (): void => terminal.progress(`Deleting: ${outcomes.length} of ${total} done`);
  showProgress();
  // Each result is printed at once, so that an interrupted run leaves a record.
  for await (const result of inTurn(batches)) {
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

async function* inTurn<T>(batches: readonly AsyncIterable<T>[]): AsyncGenerator<T> {
  for (const batch of batches) yield* batch;
}
