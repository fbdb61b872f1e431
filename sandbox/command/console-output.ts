import { styleText } from 'node:util';

type Style = Parameters<typeof styleText>[0];

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 80;
const ERASE_LINE = '\r\x1b[2K';
const SOURCE_WIDTH = 10;

/** Prints progress: in colour with a spinner on a terminal, and as plain lines elsewhere. */
export class ConsoleOutput {
  readonly #stream: NodeJS.WriteStream;
  readonly #isInteractive: boolean;
  #status: string | undefined;
  #frame = 0;
  #closed = false;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    this.#isInteractive = stream.isTTY && process.env.TERM !== 'dumb';
  }

  /** Runs one start-up step. `outcome` describes its result. */
  async step<T>(title: string, work: () => Promise<T>, outcome: (result: T) => string): Promise<T> {
    const began = performance.now();
    this.#status = '';
    this.print(`${this.styled('cyan', '==>')} ${this.styled('bold', title)}`);
    const spinner = this.#isInteractive ? setInterval(() => this.#spin(), FRAME_MS) : undefined;
    try {
      const result = await work();
      const seconds = ((performance.now() - began) / 1000).toFixed(1);
      this.print(
        `    ${this.styled('green', 'ok')} ${outcome(result)} ${this.styled('dim', `(${seconds} s)`)}`,
      );
      return result;
    } finally {
      clearInterval(spinner);
      this.#status = undefined;
      this.#write('');
    }
  }

  /** How far the current step has come. On a terminal each status replaces the last. */
  progress(status: string): void {
    if (this.#isInteractive && this.#status !== undefined) this.#status = status;
    else this.print(`    ${status}`);
  }

  /** Prints an event with its source, such as the cloud, a Node or a Service. */
  note(source: string, text: string, style?: Style): void {
    this.print(
      `    ${this.styled('dim', source.padEnd(SOURCE_WIDTH))} ${style ? this.styled(style, text) : text}`,
    );
  }

  print(text = ''): void {
    this.#write(`${text}\n`);
  }

  /** Prints a final message. Any later output is dropped. */
  close(text?: string): void {
    this.#write(text === undefined ? '' : `${text}\n`);
    this.#closed = true;
  }

  styled(style: Style, text: string): string {
    return this.#isInteractive && this.#stream.hasColors() ? styleText(style, text) : text;
  }

  #spin(): void {
    const symbol = SPINNER.charAt(this.#frame++ % SPINNER.length);
    // A line that wrapped could not be erased.
    const line = `    ${symbol} ${this.#status ?? ''}`.slice(0, (this.#stream.columns || 80) - 1);
    this.#write(this.styled('dim', line));
  }

  #write(text: string): void {
    if (!this.#closed) this.#stream.write(this.#isInteractive ? ERASE_LINE + text : text);
  }
}
