import { spawn } from 'node:child_process';
import { Socket } from 'node:net';

export interface Will {
  /** Calls the command off, once we have tidied up ourselves. */
  revoke(): void;
}

/**
 * Has a shell command run when this process ends, however it ends.
 *
 * Exit handlers miss SIGKILL and fatal errors, so a shell waits on a pipe that only we hold: a line
 * releases it, and the end of the pipe means that we are gone. It has a session of its own, where
 * Ctrl-C does not reach it.
 */
export function leaveWill(...command: string[]): Will {
  const executor = spawn('/bin/sh', ['-c', 'read -r _ || "$@"', 'outrigger-will', ...command], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const pipe = executor.stdin;
  pipe.on('error', () => pipe.destroy());
  if (pipe instanceof Socket) pipe.unref();
  executor.unref();
  return {
    revoke() {
      if (pipe.writable) pipe.end('\n');
    },
  };
}
