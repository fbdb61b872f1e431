import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import { Stopping } from '../../base/errors.ts';

export function untilTerminated(log: Logger): AbortSignal {
  const stop = new AbortController();
  // Every call in flight listens to it.
  setMaxListeners(0, stop.signal);
  for (const name of ['SIGTERM', 'SIGINT'] as const) {
    process.once(name, () => {
      log.info({ signal: name }, 'stopping');
      stop.abort(new Stopping());
    });
  }
  return stop.signal;
}
