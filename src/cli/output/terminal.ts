import { createInterface } from 'node:readline';
import { styleText } from 'node:util';
import type { Variables } from '../../cloud/environment/environment.ts';
import { hideSecrets } from './secrets.ts';

export type Style = 'bold' | 'dim' | 'green' | 'yellow' | 'red' | 'cyan';
export type Span = string | readonly [Style, string];
/** Reports are lines of spans and never text with escapes in it, so that nothing can skip `printable`. */
export type Line = readonly Span[];

export type Output = NodeJS.WritableStream & { readonly isTTY?: boolean; readonly columns?: number };

/** Control and format characters, such as those that reverse text, and the other two that end a line. */
const UNPRINTABLE = /[\p{C}\u2028\u2029]/gu;
const CLEAR_LINE = '\r\x1b[K';
const REDRAW_MS = 100;
/** Without a terminal, progress is printed only this often. */
const LOG_PROGRESS_MS = 5000;

/** Escapes as JSON does, so that it also serves for JSON text. */
export function printable(text: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return hideSecrets(text).replace(UNPRINTABLE, (char) => char.split('').map(escape).join(''));
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The report goes to `out`. Progress, questions and errors go to `err`. */
export class Terminal {
  #status = '';
  #ticker: NodeJS.Timeout | undefined;

  constructor(
    private readonly out: Output,
    private readonly err: Output,
    private readonly env: Variables,
  ) {
    // A reader such as `head` may leave early.
    for (const stream of [out, err]) stream.on('error', () => undefined);
  }

  print(lines: readonly Line[]): Promise<void> {
    return this.#write(this.out, this.#render(this.out, lines));
  }

  printJson(value: unknown): Promise<void> {
    const json = JSON.stringify(
      value,
      (_, each: unknown) => (each instanceof Map ? mapAsObject(each) : each),
      2,
    );
    return this.#write(this.out, `${json.split('\n').map(printable).join('\n')}\n`);
  }

  printToStderr(lines: readonly Line[]): Promise<void> {
    return this.#write(this.err, this.#render(this.err, lines));
  }

  /** Says what is being done, until the next output. */
  progress(status: string): void {
    this.#status = status;
    const startedAt = performance.now();
    this.#ticker ??= setInterval(
      () => {
        const text = printable(`${this.#status} (${Math.round((performance.now() - startedAt) / 1000)} s)`);
        this.err.write(
          this.#redraws ? CLEAR_LINE + text.slice(0, (this.err.columns || 80) - 1) : `${text}\n`,
        );
      },
      this.#redraws ? REDRAW_MS : LOG_PROGRESS_MS,
    ).unref();
  }

  /** Only `yes` agrees. The end of the input does not. */
  async confirm(question: string, input: NodeJS.ReadableStream): Promise<boolean> {
    await this.#write(this.err, `${printable(question)} Type yes to go on: `);
    for await (const answer of createInterface({ input })) return answer.trim().toLowerCase() === 'yes';
    await this.#write(this.err, '\n');
    return false;
  }

  get #redraws(): boolean {
    return this.err.isTTY === true && this.env.TERM !== 'dumb';
  }

  #render(stream: Output, lines: readonly Line[]): string {
    const show = (span: Span): string => {
      if (typeof span === 'string') return printable(span);
      const [style, text] = span;
      // Node lets FORCE_COLOR win.
      return text && !process.env.NO_COLOR ? styleText(style, printable(text), { stream }) : printable(text);
    };
    return lines.map((line) => `${line.map(show).join('')}\n`).join('');
  }

  /** Resolves once the text is flushed, since an exit would cut a long report short. */
  #write(stream: Output, text: string): Promise<void> {
    if (this.#ticker && this.#redraws) this.err.write(CLEAR_LINE);
    clearInterval(this.#ticker);
    this.#ticker = undefined;
    return new Promise((resolve) => stream.write(text, () => resolve()));
  }
}

function mapAsObject(map: Map<unknown, unknown>): object {
  return Object.fromEntries(Array.from(map, ([key, value]) => [String(key), value]));
}
