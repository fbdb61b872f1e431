import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { extract } from 'tar';
import { addToCache, cacheDirectory } from './cache.ts';
import { describeAmount, type InstallOptions } from './install.ts';

export interface Archive {
  /** Its name in the cache. */
  name: string;
  url: string;
  sha512: string;
  /** How many leading directories to drop from the paths inside. */
  strip: number;
}

/** Downloads a tarball into the cache and gives its directory. Nothing is unpacked before it is verified. */
export function installArchive(archive: Archive, { env, onProgress }: InstallOptions): Promise<string> {
  return addToCache(cacheDirectory(env), archive.name, async (directory) => {
    await mkdir(directory);
    const file = join(directory, 'download.tar.gz');
    const sha512 = await download(archive.url, file, onProgress).catch((cause: unknown) => {
      throw new Error(`cannot download ${archive.url}: ${rootCause(cause)}`, { cause });
    });
    if (sha512 !== archive.sha512) {
      throw new Error(`${archive.url} is not the file we expect: its SHA-512 is ${sha512}`);
    }
    await extract({ file, cwd: directory, strip: archive.strip, strict: true, preserveOwner: false });
    await rm(file);
  });
}

/** Saves a URL to a file, and gives the file's SHA-512. */
async function download(url: string, file: string, onProgress: (status: string) => void): Promise<string> {
  const label = `downloading ${basename(url)}`;
  onProgress(label);
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);

  const totalBytes = Number(response.headers.get('content-length'));
  const hash = createHash('sha512');
  async function* measure(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    let receivedBytes = 0;
    let shown = '';
    for await (const chunk of chunks) {
      hash.update(chunk);
      receivedBytes += chunk.length;
      const amount = describeAmount(receivedBytes, totalBytes);
      if (amount !== shown) onProgress(`${label}: ${amount}`);
      shown = amount;
      yield chunk;
    }
  }
  await pipeline(measure(response.body), createWriteStream(file));
  return hash.digest('hex');
}

/** fetch() says only "fetch failed", and keeps the reason underneath. */
function rootCause(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause === undefined ? error.message : rootCause(error.cause);
}
