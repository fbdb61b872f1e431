import { fileURLToPath } from 'node:url';
import type { DialectName } from '../../sandbox/cloud/index.ts';
import { Program } from '../../sandbox/processes/program.ts';
import { childEnvironment } from '../../test/support/environment.ts';
import { afterTest } from '../../test/support/teardown.ts';
import type { Desk } from './desk.ts';

export interface Question {
  readonly serial: number;
  readonly method: keyof Desk;
  readonly args: readonly unknown[];
}

export interface Answer {
  readonly serial: number;
  readonly value: unknown;
}

/** Calls a method of the Desk in the emulator's process. */
export type Emulator = <Method extends keyof Desk>(
  method: Method,
  ...args: Parameters<Desk[Method]>
) => Promise<ReturnType<Desk[Method]>>;

export async function startEmulator(dialect: DialectName): Promise<Emulator> {
  const entry = fileURLToPath(new URL('./serve.ts', import.meta.url));
  const program = new Program(process.execPath, ['--import=tsx', entry, dialect], {
    name: 'the emulator',
    env: childEnvironment(),
    ipc: true,
  });
  afterTest(() => program.kill());
  await program.until('listen', () => program.output.includes('listening'));

  const open = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  program.process.on('message', ({ serial, value }: Answer) => {
    open.get(serial)?.resolve(value as never);
    open.delete(serial);
  });
  void program.exited.then(() => open.forEach((asker) => asker.reject(program.failure())));

  let serial = 0;
  return (method, ...args) =>
    new Promise((resolve, reject) => {
      if (!program.running) throw program.failure();
      open.set(++serial, { resolve, reject });
      program.process.send({ serial, method, args } satisfies Question);
    });
}
