export const MEBIBYTE = 2 ** 20;

/** For a reply that reports a failure. Only its first lines are ever of use. */
export const MAX_REFUSAL_BYTES = MEBIBYTE;

export function tooLarge(maxBytes: number): Error {
  const message = `the answer is larger than the limit of ${maxBytes / MEBIBYTE} MiB`;
  return Object.assign(new Error(message), { code: 'ReplyTooLarge' });
}

/** Passes a reply's body on, and fails once it has exceeded the limit, which also closes its stream. */
export async function* upTo<Piece extends Buffer | string>(
  maxBytes: number,
  body: AsyncIterable<Piece>,
): AsyncGenerator<Piece> {
  let bytes = 0;
  for await (const piece of body) {
    bytes += Buffer.byteLength(piece);
    if (bytes > maxBytes) throw tooLarge(maxBytes);
    yield piece;
  }
}
