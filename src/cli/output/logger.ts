import { destination, pino, stdTimeFunctions, type DestinationStream, type Level, type Logger } from 'pino';
import { messageOf } from '../../base/errors.ts';
import { HIDDEN, hideSecrets } from './secrets.ts';

const SECRET_FIELDS = [
  'secretAccessKey',
  'sessionToken',
  'token',
  'password',
  'authorization',
  'Authorization',
];
const MAX_CAUSES = 4;

/** JSON lines on stderr, written synchronously so that the last ones survive an exit. */
export function createLogger(
  verbosity: number,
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
      hooks: { streamWrite: hideSecrets },
    },
    stream,
  );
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
