import { createReadStream, existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import iconv from 'iconv-lite';
import { chardet } from 'jschardet';
import { messageOf, UserError } from './errors.ts';

const MEBIBYTE = 2 ** 20;
const MAX_FILE_BYTES = 4 * MEBIBYTE;
const ENCODINGS = ['ascii', 'utf-8', 'utf-16', 'utf-16le', 'utf-16be', 'windows-1252'];

const REASONS: Readonly<Record<string, string>> = {
  EACCES: 'this user may not read it. Check its mode and owner',
  EISDIR: 'it is a directory. Name the file inside it',
};

/** The text of a file however an editor saved it, or undefined if there is no such file. */
export async function readTextFile(
  path: string,
  what: string,
  maxBytes = MAX_FILE_BYTES,
): Promise<string | undefined> {
  let bytes: Buffer;
  try {
    bytes = await buffer(createReadStream(path, { end: maxBytes }));
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw new UserError(`Cannot read ${what} ${path}: ${REASONS[code] ?? messageOf(error)}.`);
  }
  if (bytes.length > maxBytes) {
    throw new UserError(`Cannot read ${what} ${path}: it is larger than ${maxBytes / MEBIBYTE} MiB.`);
  }
  const { encoding } = chardet.detect(bytes, { includeEncodings: ENCODINGS, maxBytes });
  if (!encoding) throw new UserError(`Cannot read ${what} ${path}: it is not text. Save it as UTF-8.`);
  // Byte-order marks also turn up inside files that were joined, and zero-width spaces in pasted text.
  return iconv.decode(bytes, encoding).replace(/[\uFEFF\u200B]/g, '');
}

/** For a file at a default path: a container that does not run as root often cannot enter its HOME. */
export async function readTextFileIfVisible(path: string, what: string): Promise<string | undefined> {
  return existsSync(path) ? readTextFile(path, what) : undefined;
}
