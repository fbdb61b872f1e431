import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Program } from '../processes/program.ts';
import { describeAmount, type InstallOptions } from './install.ts';

const POLL_MS = 200;
// mamba's wording, then conda's.
const TOTAL = /Total(?: download)?: +([\d.]+) ?MB/;
const ARCHIVE_SUFFIX = /\.(conda|tar\.bz2)(\.partial)?$/;

/** Reports until the installer exits. Off a terminal it downloads in silence, so we watch its files grow. */
export async function followDownloads(
  installer: Program,
  directory: string,
  onProgress: InstallOptions['onProgress'],
): Promise<void> {
  let shown = '';
  while (installer.running) {
    // The total may have been rounded up, and 100% would then never show.
    const totalBytes = Math.max(0, Number(TOTAL.exec(installer.output)?.[1] ?? 0) - 0.5) * 1e6;
    const receivedBytes = await sizeOfArchives(directory);
    const amount = describeAmount(receivedBytes, totalBytes);
    if (receivedBytes > 0 && amount !== shown) {
      shown = amount;
      onProgress(`downloading: ${amount}`);
    }
    await Promise.race([installer.exited, sleep(POLL_MS)]);
  }
}

/** Files come and go while we look, and one that has gone counts as empty. */
async function sizeOfArchives(directory: string): Promise<number> {
  const entries = await readdir(directory, { withFileTypes: true }).catch(() => []);
  const archives = entries.filter(({ name }) => ARCHIVE_SUFFIX.test(name));
  // An archive is unpacked beside itself, into thousands of files.
  const unpacked = new Set(archives.map(({ name }) => name.replace(ARCHIVE_SUFFIX, '')));
  const subdirectories = entries.filter((entry) => entry.isDirectory() && !unpacked.has(entry.name));
  const sizes = await Promise.all([
    ...archives.map(
      async ({ name }) => (await stat(join(directory, name)).catch(() => undefined))?.size ?? 0,
    ),
    ...subdirectories.map(({ name }) => sizeOfArchives(join(directory, name))),
  ]);
  return sizes.reduce((sum, size) => sum + size, 0);
}
