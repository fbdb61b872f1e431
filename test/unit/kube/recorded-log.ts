import { pino } from 'pino';
import { onFailure } from '../../support/teardown.ts';

/** A logger whose lines can be read back. */
export function recordedLog(level = 'info') {
  const lines = [];
  const log = pino({ level, base: null }, { write: (line) => lines.push(JSON.parse(line)) });
  onFailure(() =>
    lines
      .slice(-20)
      .map((line) => JSON.stringify(line))
      .join('\n'),
  );
  return { log, lines, messages: (): string[] => lines.map((line) => line.msg) };
}
