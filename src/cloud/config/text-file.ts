import { isUtf8 } from 'node:buffer';
import { createReadStream, existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { messageOf, UserError } from '../../base/errors.ts';

const MEBIBYTE = 2 ** 20;
const MAX_FILE_BYTES = 4 * MEBIBYTE;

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
  // Byte-order marks also turn up inside files that were joined, and zero-width spaces in pasted text.
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes).replace(/[\uFEFF\u200B]/g, '');
  if (text.includes('\0'))
    throw new UserError(`Cannot read ${what} ${path}: it is not text. Save it as UTF-8.`);
  return text;
}

/** For a file that nobody asked for: a container that does not run as root often cannot enter its HOME. */
export async function readTextFileIfVisible(path: string, what: string): Promise<string | undefined> {
  return existsSync(path) ? readTextFile(path, what) : undefined;
}

function encodingOf(bytes: Buffer): string {
  const [first, second] = bytes;
  // Without a byte-order mark, UTF-16 shows in the zero half of its first character.
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return isUtf8(bytes) ? 'utf-8' : 'windows-1252';
}
