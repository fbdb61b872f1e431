import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createScratch } from '../../sandbox/processes/scratch.ts';

const root = createScratch('outrigger-test');

/** A new empty directory, removed when the run ends. */
export function scratchDirectory() {
  return mkdtempSync(join(root.path, 'dir-'));
}

/** Writes a file into a directory of its own, and gives its path. */
export function scratchFile(name: string, contents: string | Uint8Array, mode = 0o600) {
  const path = join(scratchDirectory(), name);
  writeFileSync(path, contents, { mode });
  return path;
}
