import { spawn } from 'node:child_process';
import { Socket } from 'node:net';

export interface ExitHook {
  /** Cancels the command, for when we have already cleaned up. */
  cancel(): void;
}

/**
 * Runs a command when this process exits, for any reason. Node's exit handlers do not run on SIGKILL or fatal
 * errors, so a shell reads from a pipe that only this process holds: a line cancels the command, and
 * end-of-file runs it. The shell has its own session, so Ctrl-C does not reach it.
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
