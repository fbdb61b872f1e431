import { spawn } from 'node:child_process';
import { Socket } from 'node:net';

export interface ExitHook {
  /** Calls the command off, once we have tidied up ourselves. */
  cancel(): void;
}

/**
 * Has a shell command run when this process ends, however it ends.
 *
 * Exit handlers miss SIGKILL and fatal errors, so a shell waits on a pipe that only we hold: a line
 * releases it, and the end of the pipe means that we are gone. It has a session of its own, where
 * Ctrl-C does not reach it.
 */
export function runOnExit(...command: string[]): ExitHook {
  const shell = spawn('/bin/sh', ['-c', 'read -r _ || "$@"', 'outrigger-exit-hook', ...command], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const pipe = shell.stdin;
  pipe.on('error', () => pipe.destroy());
  if (pipe instanceof Socket) pipe.unref();
  shell.unref();
  return {
    cancel() {
      if (pipe.writable) pipe.end('\n');
    },
  };
}
