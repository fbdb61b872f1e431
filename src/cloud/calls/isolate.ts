export interface Rejected<T> {
  readonly item: T;
  readonly error: Error;
}

/**
 * The cloud refuses a whole batch over one bad item. This halves a refused batch until the bad items stand
 * alone, so that the others go through, and returns the bad ones. Any other failure is thrown.
 */
export async function isolating<T>(
  items: readonly T[],
  send: (batch: readonly T[]) => Promise<void>,
  blamesAnItem: (error: unknown) => error is Error,
): Promise<Rejected<T>[]> {
  const [first] = items;
  if (first === undefined) return [];
  try {
    await send(items);
    return [];
  } catch (error) {
    if (!blamesAnItem(error)) throw error;
    if (items.length === 1) return [{ item: first, error }];
    const middle = Math.ceil(items.length / 2);
    return [
      ...(await isolating(items.slice(0, middle), send, blamesAnItem)),
      ...(await isolating(items.slice(middle), send, blamesAnItem)),
    ];
  }
}

/** For a read whose largest batch is not known: asks for fewer items at a time while it is refused. */
export async function readInParts<T, Result>(
  items: readonly T[],
  read: (batch: readonly T[]) => Promise<readonly Result[]>,
  isTooMany: (error: unknown) => boolean,
): Promise<readonly Result[]> {
  try {
    return await read(items);
  } catch (error) {
    if (items.length <= 1 || !isTooMany(error)) throw error;
    const middle = Math.ceil(items.length / 2);
    return [
      ...(await readInParts(items.slice(0, middle), read, isTooMany)),
      ...(await readInParts(items.slice(middle), read, isTooMany)),
    ];
  }
}
