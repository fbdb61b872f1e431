import { messageOf, UserError } from '../../base/errors.ts';
import { formatList, groupBy } from '../../base/lists.ts';
import type { Preview } from '../../base/preview.ts';
import { CloudError } from '../../cloud/calls/cloud-error.ts';
import type { ToolContext } from '../tools/tool.ts';

/** In the order of the report. */
export const CHECKS = [
  'flags',
  'config',
  'kubernetes',
  'rbac',
  'credentials',
  'metadata',
  'endpoints',
  'clock',
  'cloud rights',
  'cluster tags',
  'subnets',
  'node groups',
  'nodes',
  'routes',
  'node pools',
  'services',
] as const;
export type CheckName = (typeof CHECKS)[number];

export interface Diagnosis {
  readonly check: CheckName;
  readonly level: 'ok' | 'skipped' | 'warning' | 'error';
  /** That of a warning or an error names the cause and the remedy. */
  readonly message: string;
}

export type Notes = Record<Diagnosis['level'], (message: string) => void>;

/** Runs checks so that one that fails stops only those that need its result. */
export class CheckRunner {
  readonly #found: Diagnosis[] = [];

  constructor(private readonly tool: ToolContext) {}

  /** What was found, and for each of `expected` that never ran, that it did not. */
  diagnoses(expected: readonly CheckName[]): Diagnosis[] {
    const byCheck = groupBy(this.#found, ({ check }) => check);
    const skipped = { level: 'skipped', message: 'Needs a check that failed.' } as const;
    return CHECKS.flatMap(
      (check) => byCheck.get(check) ?? (expected.includes(check) ? { check, ...skipped } : []),
    );
  }

  /** Resolves to nothing if `examine` throws. What the controller would log as a warning meanwhile is one here. */
  async run<T>(check: CheckName, examine: (notes: Notes) => T | Promise<T>): Promise<T | undefined> {
    const { terminal, warnings } = this.tool;
    const note = (level: Diagnosis['level']) => (message: string) => {
      const isKnown = this.#found.some((known) => known.message === message);
      if (!isKnown || level !== 'warning') this.#found.push({ check, level, message });
    };
    const notes = {
      ok: note('ok'),
      skipped: note('skipped'),
      warning: note('warning'),
      error: note('error'),
    };
    terminal.progress(`Checking ${check}`);
    try {
      return await examine(notes);
    } catch (error) {
      const hasRemedy = error instanceof UserError || error instanceof CloudError;
      const text =
        messageOf(error) + (hasRemedy ? '' : ' If this lasts, run again with -v=4 to see each call.');
      // The errors of a cloud config come as a heading and a list.
      const [heading = text, ...items] = text.split('\n  ');
      for (const item of items.length > 0 ? items : [heading]) {
        notes[item.includes(': warning: ') ? 'warning' : 'error'](item.replace(': warning: ', ': '));
      }
      return undefined;
    } finally {
      warnings.splice(0).forEach(notes.warning);
    }
  }
}

/** The Go controllers' wording, which is kept for their users' alerts, lacks one. */
const REMEDIES: Readonly<Record<string, string>> = {
  UnAvailableLoadBalancer:
    ': check that some Node is tagged for the cluster, not excluded, and has its target labels.',
};

/** Reports the remarks of previews, each once for all the objects that share it. Says whether there were none. */
export function noteRemarks(notes: Notes, previews: readonly Pick<Preview, 'name' | 'remarks'>[]): boolean {
  const all = previews.flatMap(({ name, remarks }) => remarks.map((remark) => ({ name, ...remark })));
  for (const [message, alike] of groupBy(all, (remark) => remark.message + (REMEDIES[remark.reason] ?? ''))) {
    const level = alike.every((remark) => remark.level === 'notice') ? 'warning' : 'error';
    notes[level](`${formatList(alike.map(({ name }) => name))}: ${message}`);
  }
  return all.length === 0;
}
