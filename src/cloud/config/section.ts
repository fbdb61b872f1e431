import { UserError } from '../../base/errors.ts';
import { nearest } from '../../base/nearest.ts';
import type { Findings } from './findings.ts';
import type { Entry } from './gcfg.ts';
import type { ValueType } from './values.ts';

export interface Key<T> {
  /** As the Go controllers' documentation spells it. Files may use any letter case. */
  readonly name: string;
  readonly type: ValueType<T | undefined>;
  /** Written as it would be in a file. */
  readonly default?: string;
  readonly help: string;
}

export type KeyTable = Readonly<Record<string, Key<unknown>>>;

export type ValuesOf<Table extends KeyTable> = {
  readonly [Field in keyof Table]: Table[Field] extends { readonly default: string }
    ? NonNullable<ReturnType<Table[Field]['type']['read']>>
    : ReturnType<Table[Field]['type']['read']>;
};

export interface SectionValues<Table extends KeyTable> {
  readonly values: ValuesOf<Table>;
  /** The line that last set each field. */
  readonly lines: ReadonlyMap<keyof Table, number>;
}

/** Reads the entries of one section by its table of keys, and fills in the defaults. */
export function readSection<Table extends KeyTable>(
  table: Table,
  entries: readonly Entry[],
  findings: Findings,
): SectionValues<Table> {
  const keys = Object.entries(table);
  const values: Record<string, unknown> = {};
  const lines = new Map<string, number>();

  for (const entry of entries) {
    const known = keys.find(([, key]) => key.name.toLowerCase() === entry.key.toLowerCase());
    if (!known) {
      findings.warn(entry.line, describeUnknown(entry, table));
      continue;
    }
    const [field, { name, type }] = known;
    const warn = (problem: string): void => findings.warn(entry.line, `${name} ${problem}`);
    const earlierLine = lines.get(field);
    if (earlierLine !== undefined && !type.accumulates) warn(`replaces the one on line ${earlierLine}`);
    if (entry.cutByComment) {
      warn('is cut short by a ";" or "#", which starts a comment: put the value in double quotes to keep it');
    }
    lines.set(field, entry.line);
    try {
      values[field] = type.read(entry.value, values[field], warn);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      findings.error(entry.line, `${name} ${error.message}`);
    }
  }

  for (const [field, key] of keys) {
    values[field] ??= key.default === undefined ? undefined : key.type.read(key.default, undefined, () => {});
  }
  return { values: values as ValuesOf<Table>, lines };
}

function describeUnknown({ key, value = '' }: Entry, table: KeyTable): string {
  const names = Object.values(table).map(({ name }) => name);
  const suggestion = nearest(key.replaceAll('-', ''), names);
  if (suggestion) return `unknown key ${key} is ignored. Did you mean ${suggestion}?`;
  // A token pasted on a line of its own looks like a key with no value, or with base64 padding for one.
  return /^=*$/.test(value) ? 'an unknown key with no value is ignored' : `unknown key ${key} is ignored`;
}
