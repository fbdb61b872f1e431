import { destination, pino, stdTimeFunctions, type DestinationStream, type Level, type Logger } from 'pino';
import { messageOf } from '../../base/errors.ts';
import { HIDDEN, hideSecrets } from './secrets.ts';
import { printable } from './terminal.ts';

const SECRET_FIELDS = [
  'secretAccessKey',
  'sessionToken',
  'token',
  'password',
  'authorization',
  'Authorization',
];
const MAX_CAUSES = 4;

export type LogFormat = 'json' | 'text';

/** Lines on stderr, written synchronously so that the last ones survive an exit. */
export function createLogger(
  verbosity: number,
  format: LogFormat = 'json',
  stream: DestinationStream = destination({ fd: 2, sync: true }),
): Logger {
  return pino(
    {
      level: levelOf(verbosity),
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      serializers: { err: describeError, error: describeError },
      redact: { paths: SECRET_FIELDS.flatMap((field) => [field, `*.${field}`]), censor: HIDDEN },
      hooks: { streamWrite: (line) => inFormat(format, hideSecrets(line)) },
    },
    stream,
  );
}

/** As text, an entry is still one line: the time, the level, the message, and the other fields as key=value. */
export function inFormat(format: LogFormat, jsonLine: string): string {
  if (format === 'json') return jsonLine;
  const {
    time,
    level,
    msg = '',
    ...fields
  } = JSON.parse(jsonLine) as { time: string; level: string; msg?: string };
  const pairs = Object.entries(fields).map(
    ([key, value]) =>
      `${key}=${typeof value === 'string' && /^[\w./:-]+$/.test(value) ? value : JSON.stringify(value)}`,
  );
  return `${printable([time, level.toUpperCase().padEnd(5), msg, ...pairs].join(' '))}\n`;
}

function levelOf(verbosity: number): Level {
  if (verbosity >= 4) return 'trace';
  return verbosity >= 2 ? 'debug' : 'info';
}

/** Picks fields by name, because the errors of HTTP clients include the signed request. */
function describeError(error: unknown, depth = 0): unknown {
  if (!(error instanceof Error)) return typeof error === 'string' ? error : { type: typeof error };
  const { code, reason } = error as { code?: unknown; reason?: unknown };
  const isBug = error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
  return {
    type: error.name === 'Error' ? error.constructor.name : error.name,
    message: messageOf(error),
    code: typeof code === 'string' || typeof code === 'number' ? code : undefined,
    reason: typeof reason === 'string' ? reason : undefined,
    stack: isBug ? error.stack : undefined,
    cause: error.cause && depth < MAX_CAUSES ? describeError(error.cause, depth + 1) : undefined,
  };
}
