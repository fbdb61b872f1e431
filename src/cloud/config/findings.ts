import { UserError } from '../../base/errors.ts';

interface Finding {
  readonly line: number;
  readonly message: string;
}

const MAX_ERRORS_SHOWN = 20;

/** Collects what is wrong with a file, so that one run reports all of it. */
export class Findings {
  readonly #errors: Finding[] = [];
  readonly #warnings: Finding[] = [];

  constructor(readonly file: string) {}

  error(line: number, message: string): void {
    this.#errors.push({ line, message });
  }

  warn(line: number, message: string): void {
    this.#warnings.push({ line, message });
  }

  locate(line: number): string {
    return `${this.file}:${line}`;
  }

  /** Throws if there are errors, and returns the warnings otherwise. */
  throwIfErrors(): string[] {
    if (this.#errors.length === 0) return this.#format(this.#warnings);
    // A misspelt key is often the cause of an error, so the warnings come along.
    const warnings = this.#warnings.map(({ line, message }) => ({ line, message: `warning: ${message}` }));
    const all = this.#format([...this.#errors.slice(0, MAX_ERRORS_SHOWN), ...warnings]);
    const hidden = this.#errors.length - MAX_ERRORS_SHOWN;
    if (hidden > 0) all.push(`and ${hidden} more`);
    throw new UserError(['The cloud config is not valid:', ...all].join('\n  '));
  }

  #format(findings: readonly Finding[]): string[] {
    return findings
      .toSorted((a, b) => a.line - b.line)
      .map(({ line, message }) => `${this.locate(line)}: ${message}`);
  }
}
