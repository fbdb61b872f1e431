import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Program } from '../../sandbox/processes/program.ts';
import { childEnvironment } from './environment.ts';
import { preloadOption } from './preloads.ts';
import { afterTest, onFailure } from './teardown.ts';

export const BUNDLE = fileURLToPath(new URL('../../dist/outrigger.js', import.meta.url));

const WAIT_MS = 30_000;
const LINES_ON_FAILURE = 30;

/** The built command, running as a guarded child. It is killed after the test. */
export class Outrigger extends Program {
  /** Its JSON log lines, parsed. */
  readonly logs: Record<string, unknown>[] = [];
  stdout = '';
  stderr = '';

  constructor(args: string[], env: NodeJS.ProcessEnv = {}, bundle = BUNDLE) {
    if (!existsSync(bundle)) throw new Error(`${bundle} is missing: run "npm run build"`);
    super(process.execPath, [preloadOption('./clock-preload.ts'), bundle, ...args], {
      name: 'outrigger',
      env: childEnvironment(env),
      ipc: true,
    });
    this.on('line', (line, stream) => {
      this[stream] += `${line}\n`;
      const entry = stream === 'stderr' && parseLogLine(line);
      if (entry) this.logs.push(entry);
    });
    afterTest(() => this.kill());
    onFailure(() => `The last lines from outrigger:\n${this.tail(LINES_ON_FAILURE)}`);
  }

  /** The log entries with this message. */
  logged(message: string | RegExp) {
    return this.logs.filter(({ msg }) => (message instanceof RegExp ? message.test(msg) : msg === message));
  }

  /** Waits until it has logged a message, so many times in all. */
  untilLogged(message: string | RegExp, times = 1) {
    const what = `log "${message}"${times > 1 ? ` ${times} times` : ''}`;
    return this.until(what, () => this.logged(message).length >= times, WAIT_MS);
  }

  /** Waits for so many more sweeps to finish. The first may have begun before the call. */
  sweeps(count = 2) {
    return this.untilLogged('sweep finished', this.logged('sweep finished').length + count);
  }

  /** Moves its Date and performance.now() forward. Its timers still fire in real time. */
  async advanceClock(advanceMs: number) {
    this.process.send({ advanceMs });
    await once(this.process, 'message', { signal: AbortSignal.timeout(WAIT_MS) });
  }

  /** Waits for it to exit by itself. */
  async result(timeoutMs = WAIT_MS) {
    await this.until('exit', () => !this.running, timeoutMs);
    const { stdout, stderr, output, logs } = this;
    return { ...(await this.exited), stdout, stderr, output, logs };
  }
}

/** Runs the built command to its end with exactly these arguments, and no cluster or cloud. */
export function runOutrigger(args: string[], env?: NodeJS.ProcessEnv) {
  return new Outrigger(args, env).result();
}

function parseLogLine(line: string) {
  try {
    return line.startsWith('{') ? JSON.parse(line) : undefined;
  } catch {
    // SIGKILL can cut the last line short.
    return undefined;
  }
}
