// Go's pflag syntax, so that a manifest written for a Go controller means the same here.

import { UserError } from '../../base/errors.ts';
import { nearest } from '../../base/nearest.ts';
import type { FlagType } from './types.ts';

export interface Flag<T> {
  readonly type: FlagType<T>;
  /** Written as it would be on the command line. A flag without a default is required. */
  readonly default?: string;
  readonly short?: string;
  /** The heading it goes under in help. */
  readonly group: string;
  readonly help: string;
}

export type FlagTable = Readonly<Record<string, Flag<unknown>>>;

export type FlagValues<Table extends FlagTable> = {
  readonly [Name in keyof Table]: ReturnType<Table[Name]['type']['parse']>;
};

export type ParsedFlags<Table extends FlagTable> = FlagValues<Table> & {
  /** The flags that were on the command line. The others have their defaults. */
  readonly given: ReadonlySet<keyof Table>;
};

/**
 * The flags that `args` give. Defaults come in a second step, because `--help` needs no required flag.
 * With `onOperand`, one argument need not be a flag.
 */
export function parseFlags<Table extends FlagTable>(
  table: Table,
  args: readonly string[],
  onOperand?: (operand: string) => void,
): Partial<FlagValues<Table>> {
  const values: Record<string, unknown> = {};
  const rest = [...args];
  let takeOperand = onOperand;

  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    // Templated manifests leave empty arguments behind.
    if (arg === '' || (arg === '--' && !rest.some(Boolean))) continue;
    // A stray "true" or "false" was meant for the flag before it.
    if (takeOperand && !/^(-|(true|false)$)/i.test(arg)) {
      takeOperand(arg);
      takeOperand = undefined;
      continue;
    }
    if (arg === '--' || !/^-./.test(arg)) throw unexpectedArgument(arg);

    const { name, flag, attached } = arg.startsWith('--') ? longFlag(table, arg) : shortFlag(table, arg);
    const text = attached ?? flag.type.bare ?? rest.shift();
    if (text === undefined) throw new UserError(`--${name} needs a value: ${usageOf(name, flag)}.`);
    try {
      values[name] = flag.type.parse(text, values[name]);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(`--${name} cannot be ${JSON.stringify(text)}: ${error.message}.`);
    }
  }
  return values as Partial<FlagValues<Table>>;
}

export function withDefaults<Table extends FlagTable>(
  table: Table,
  given: Partial<FlagValues<Table>>,
): ParsedFlags<Table> {
  const values: Record<string, unknown> = { ...given };
  for (const [name, flag] of Object.entries(table)) {
    if (name in given) continue;
    if (flag.default === undefined) throw new UserError(`--${name} is required: add ${usageOf(name, flag)}.`);
    values[name] = flag.type.parse(flag.default);
  }
  return { ...(values as FlagValues<Table>), given: new Set(Object.keys(given)) };
}

export function usageOf(name: string, { type }: Flag<unknown>): string {
  return type.bare === undefined ? `--${name}=${type.placeholder}` : `--${name}`;
}

interface Use {
  readonly name: string;
  readonly flag: Flag<unknown>;
  /** The value, if it is part of the same argument. */
  readonly attached: string | undefined;
}

function longFlag(table: FlagTable, arg: string): Use {
  const [, name = '', attached] = /^--([^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
  const flag = Object.hasOwn(table, name) ? table[name] : undefined;
  if (!flag) throw unknownFlag(table, arg);
  return { name, flag, attached };
}

function shortFlag(table: FlagTable, arg: string): Use {
  const found = Object.entries(table).find(([, { short }]) => short === arg[1]);
  // A second letter means a long name that lost a dash: -version is not -v with the value "ersion".
  if (!found || /^-.[a-z]/i.test(arg)) throw unknownFlag(table, arg);
  const [name, flag] = found;
  return { name, flag, attached: arg.length > 2 ? arg.slice(2).replace(/^=/, '') : undefined };
}

function unknownFlag(table: FlagTable, arg: string): UserError {
  // The value is left out, since nothing says that it is not a secret.
  const written = arg.replace(/[=\s].*/s, '');
  const name = written.replace(/^-+/, '');
  const names = Object.keys(table);
  if (/^--[^=\s]+\s/.test(arg) && names.includes(name)) {
    return new UserError(`${written} and its value are one argument with a space in it. Join them with "=".`);
  }
  const longNames = names.filter((candidate) => candidate.length > 1);
  const meant =
    nearest(name, longNames) ?? longNames.find((candidate) => name.length > 2 && candidate.startsWith(name));
  return new UserError(`Unknown flag ${written}. ${meant ? `Did you mean --${meant}?` : 'See --help.'}`);
}

function unexpectedArgument(arg: string): UserError {
  const remedy = /^(true|false|[tf01])$/i.test(arg)
    ? `A boolean flag takes its value after "=", as in --flag=${arg}.`
    : 'See --help for the commands and flags.';
  return new UserError(`Unexpected argument ${JSON.stringify(arg.replace(/=.*/s, '=...'))}. ${remedy}`);
}
