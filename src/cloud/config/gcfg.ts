// The Go controllers read their config with gcfg, a dialect of INI. The `ini` package differs from it in
// quoting, escapes, subsections and repeated keys, and gives no line numbers. So it gets one statement at a
// time, with everything quoted swapped for placeholders that it cannot misread.

import ini from 'ini';
import type { Findings } from './findings.ts';

export interface Entry {
  readonly key: string;
  /** Undefined for a key written without `=`. */
  readonly value: string | undefined;
  /**
   * A comment starts directly after the value with no space, so it may have been meant as part of the value.
   */
  readonly cutByComment: boolean;
  readonly line: number;
}

export interface Section {
  readonly name: string;
  readonly subsection: string | undefined;
  readonly entries: Entry[];
  readonly line: number;
}

interface Statement {
  masked: string;
  readonly literals: string[];
  readonly line: number;
  cutByComment: boolean;
  problem?: string;
}

const NAME = /^\p{L}[\p{L}\p{N}-]*$/u;
const HEADER = /^\[\s*([^\s\]\0]+)\s*(\0\d+\0)?\s*\]$/;
const ESCAPES: Readonly<Record<string, string>> = { '\\': '\\', '"': '"', n: '\n', t: '\t' };

const SPECIAL = new RegExp(
  [
    String.raw`"(?<quoted>(?:[^"\\]|\\.)*)"`,
    // gcfg would keep these quotes as text, but no setting starts with one, so they are meant as quotes.
    // Curly quotes are escaped, since one character beyond Latin-1 doubles the bundle's size in memory.
    String.raw`(?=['\u2018\u201c])(?<=[=,]\s*|^\s*\[\w+\s+)['\u2018\u201c](?<loose>[^'\u2019\u201d]*)['\u2019\u201d](?=\s*(?:$|[;#,\]]))`,
    String.raw`(?<comment>[;#].*)`,
    String.raw`(?<continuation>\\\s*$)`,
    String.raw`\\"|["'\\]`,
  ].join('|'),
  'gs',
);

/** The sections in the order written. A line that cannot be read is reported and skipped. */
export function parseGcfg(text: string, findings: Findings): Section[] {
  const sections: Section[] = [];
  let entries: Entry[] | undefined;

  for (const statement of statementsOf(text)) {
    const { line } = statement;
    const bare = ini.unsafe(statement.masked);
    if (bare.startsWith('[')) {
      const section = readHeader(bare, statement);
      if (section) sections.push(section);
      else findings.error(line, 'a section header must look like [Global] or [ServiceOverride "name"]');
      entries = section?.entries ?? [];
    } else if (statement.problem) {
      findings.error(line, statement.problem);
    } else if (bare) {
      const entry = readEntry(bare, statement);
      if (!entry) findings.error(line, 'expected Key = value, with only letters, digits and "-" in the key');
      else if (entries) entries.push(entry);
      else findings.error(line, 'this key is outside any section: put [Global] above it');
    }
  }
  return sections;
}

function readHeader(bare: string, statement: Statement): Section | undefined {
  const [, name = '', placeholder] = HEADER.exec(bare) ?? [];
  const subsection = placeholder && unmask(placeholder, statement);
  if (statement.problem || !NAME.test(name) || subsection === '') return undefined;
  return { name, subsection, entries: [], line: statement.line };
}

function readEntry(bare: string, statement: Statement): Entry | undefined {
  const parsed: Record<string, unknown> = ini.parse(bare, { bracketedArray: false });
  const [key = ''] = Object.keys(parsed);
  if (!NAME.test(key)) return undefined;
  const value = bare.includes('=') ? unmask(String(parsed[key]), statement) : undefined;
  return { key, value, cutByComment: statement.cutByComment, line: statement.line };
}

function* statementsOf(text: string): Generator<Statement> {
  let statement: Statement | undefined;
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    statement ??= { masked: '', literals: [], line: index + 1, cutByComment: false };
    if (appendMasked(line, statement) === 'continues') continue;
    yield statement;
    statement = undefined;
  }
  if (statement) yield statement;
}

function appendMasked(line: string, statement: Statement): 'continues' | 'ends' {
  const mask = (literal: string): string => `\0${statement.literals.push(literal) - 1}\0`;
  const refuse = (problem: string): string => {
    statement.problem ??= problem;
    return '';
  };
  const unescape = (quoted: string): string =>
    quoted.replace(
      /\\(.)/gs,
      (_, letter: string) => ESCAPES[letter] ?? refuse('unknown escape: write a backslash as \\\\'),
    );

  let position = 0;
  for (const { 0: token, index, groups = {} } of line.matchAll(SPECIAL)) {
    statement.masked += line.slice(position, index);
    position = index + token.length;
    if (groups.continuation) return 'continues';
    if (groups.comment) statement.cutByComment = endsInValue(statement.masked) && cutsValue(line, index);
    else if (groups.quoted !== undefined) statement.masked += mask(unescape(groups.quoted));
    else if (groups.loose !== undefined) statement.masked += mask(groups.loose);
    else if (token === '\\"') statement.masked += mask('"');
    // `ini` would parse text between two single quotes as JSON.
    else if (token === "'") statement.masked += mask(token);
    else if (token === '"') refuse('a double quote is not closed: close it, or write it as \\"');
    else refuse('a backslash must be inside double quotes, written as \\\\');
  }
  statement.masked += line.slice(position);
  return 'ends';
}

/** Whether the text ends directly after a value, or where a value should begin. */
function endsInValue(masked: string): boolean {
  const trimmed = masked.trimEnd();
  return masked.includes('=') && (trimmed === masked || trimmed.endsWith('='));
}

/**
 * A real comment has a space before or after its `#` or `;`. Without either, the character is probably part
 * of the value.
 */
function cutsValue(line: string, commentStart: number): boolean {
  return /\S/.test(line.charAt(commentStart + 1)) && line.charAt(commentStart - 1) !== '"';
}

function unmask(text: string, { literals }: Statement): string {
  return text.replace(/\0(\d+)\0/g, (_, index: string) => literals[Number(index)] ?? '');
}
