import { spawn, type ChildProcess } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { Socket } from 'node:net';
import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { runOnExit } from './exit-hook.ts';

export interface ProgramOptions {
  /** What to call it in errors. The default is the command's file name. */
  name?: string;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Opens Node's message channel to the program. */
  ipc?: boolean;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

const POLL_MS = 20;
const STOP_GRACE_MS = 10_000;
const MAX_LINES = 50_000;

/** A child process that is killed when this one exits. Its errors include its last lines of output. */
export class Program extends EventEmitter<{ line: [line: string, stream: 'stdout' | 'stderr'] }> {
  readonly name: string;
  readonly process: ChildProcess;
  readonly exited: Promise<Exit>;
  #exit: Exit | undefined;
  readonly #lines: string[] = [];

  constructor(command: string, args: string[], { name, env, cwd, ipc }: ProgramOptions = {}) {
    super();
    this.name = name ?? basename(command);
    // A process group of its own: Ctrl-C reaches us alone, and we stop things in the right order.
    this.process = spawn(command, args, {
      env,
      cwd,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', ipc ? 'ipc' : 'ignore'],
    });
    const { pid } = this.process;
    const exitHook = pid === undefined ? undefined : runOnExit('kill', '-s', 'KILL', '--', `-${pid}`);

    this.#record('stdout');
    this.#record('stderr');
    this.process.on('error', (error) => this.#lines.push(error.message));
    this.exited = new Promise((resolve) => {
      this.process.once('close', (code, signal) => {
        exitHook?.cancel();
        this.#exit = { code, signal };
        resolve(this.#exit);
      });
    });
  }

  get running(): boolean {
    return this.#exit === undefined;
  }

  /** Both streams, in the order of arrival. */
  get output(): string {
    return this.#lines.join('\n');
  }

  tail(count = 15): string {
    return this.#lines.slice(-count).join('\n');
  }

  /** An error that says what happened to the program, followed by its last lines of output. */
  failure(what = `exited with ${this.#exit?.signal ?? `code ${String(this.#exit?.code)}`}`): Error {
    return new Error(`${this.name} ${what}\n${this.tail()}`.trimEnd());
  }

  /** Polls until `probe` succeeds. A probe that throws is retried. Fails at once if the program exits. */
  async until(what: string, probe: () => unknown, timeoutMs = 60_000): Promise<void> {
    const deadline = performance.now() + timeoutMs;
    const succeeds = async (): Promise<boolean> => Boolean(await probe());
    while (!(await succeeds().catch(() => false))) {
      if (!this.running) throw this.failure();
      if (performance.now() > deadline) throw this.failure(`did not ${what} within ${timeoutMs / 1000} s`);
      await sleep(POLL_MS);
    }
  }

  /** Sends the signal, and SIGKILL after a grace period. */
  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<Exit> {
    const killTimer = setTimeout(() => this.#signal('SIGKILL'), STOP_GRACE_MS);
    this.#signal(signal);
    return this.exited.finally(() => clearTimeout(killTimer));
  }

  kill(): Promise<Exit> {
    return this.stop('SIGKILL');
  }

  /** Lets this process end while the program still runs. The program then ends too. */
  unref(): void {
    this.process.unref();
    for (const pipe of [this.process.stdout, this.process.stderr]) if (pipe instanceof Socket) pipe.unref();
  }

  #record(stream: 'stdout' | 'stderr'): void {
    const input = this.process[stream];
    if (!input) return;
    createInterface({ input }).on('line', (line) => {
      if (this.#lines.push(line) > MAX_LINES) this.#lines.splice(0, MAX_LINES / 2);
      this.emit('line', line, stream);
    });
  }

  #signal(signal: NodeJS.Signals): void {
    if (!this.running || this.process.pid === undefined) return;
    try {
      process.kill(-this.process.pid, signal);
    } catch {
      // It has just exited, and the `close` event has not arrived yet.
    }
  }
}
