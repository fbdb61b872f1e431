import { fileURLToPath } from 'node:url';
import type { DialectName, PolicyName } from '../../sandbox/cloud/index.ts';
import { Program } from '../../sandbox/processes/program.ts';
import { childEnvironment } from '../../test/support/environment.ts';
import { afterTest } from '../../test/support/teardown.ts';
import type { ControlApi } from './control-api.ts';

export interface RpcRequest {
  readonly requestId: number;
  readonly method: keyof ControlApi;
  readonly args: readonly unknown[];
}

export interface RpcResponse {
  readonly requestId: number;
  readonly value: unknown;
}

/** Calls a method of the ControlApi in the emulator's process. */
export type Emulator = <Method extends keyof ControlApi>(
  method: Method,
  ...args: Parameters<ControlApi[Method]>
) => Promise<ReturnType<ControlApi[Method]>>;

export async function startEmulator(dialect: DialectName, policy?: PolicyName): Promise<Emulator> {
  const entry = fileURLToPath(new URL('./serve.ts', import.meta.url));
  const program = new Program(process.execPath, ['--import=tsx', entry, dialect, policy ?? ''], {
    name: 'the emulator',
    env: childEnvironment(),
    ipc: true,
  });
  afterTest(() => program.kill());
  await program.until('listen', () => program.output.includes('listening'));

  const pending = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  program.process.on('message', ({ requestId, value }: RpcResponse) => {
    pending.get(requestId)?.resolve(value as never);
    pending.delete(requestId);
  });
  void program.exited.then(() => pending.forEach((caller) => caller.reject(program.failure())));

  let requestId = 0;
  return (method, ...args) =>
    new Promise((resolve, reject) => {
      if (!program.running) throw program.failure();
      pending.set(++requestId, { resolve, reject });
      program.process.send({ requestId, method, args } satisfies RpcRequest);
    });
}
