import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runOnExit } from './exit-hook.ts';

export interface Scratch {
  readonly path: string;
  remove(): Promise<void>;
  /** Lets the directory outlive this process. */
  keep(): void;
}

// Child processes are killed at the same moment and may still write a file, so the removal runs twice.
const REMOVE_TWICE = 'rm -rf -- "$0"; sleep 0.2; rm -rf -- "$0"';

/** A private directory that is removed when this process exits, unless it is kept. */
export function createScratch(prefix: string, parent = tmpdir()): Scratch {
  const path = mkdtempSync(join(parent, `${prefix}-`));
  const exitHook = runOnExit('/bin/sh', '-c', REMOVE_TWICE, path);
  return {
    path,
    keep: () => exitHook.cancel(),
    async remove() {
      await rm(path, { recursive: true, force: true });
      exitHook.cancel();
    },
  };
}
