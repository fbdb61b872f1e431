import { refuse } from './wire/action.ts';

export interface PageRequest {
  size: number;
  token: string | undefined;
  /** The error code for a token that the cloud never gave out. */
  invalidTokenCode: string;
}

const MARK = 'after:';

/** A token names the last key sent, so a listing skips nothing when resources come and go between pages. */
export function pageOf<Item>(
  items: Item[],
  keyOf: (item: Item) => string,
  { size, token, invalidTokenCode }: PageRequest,
): { page: Item[]; nextToken?: string } {
  const position = token ? Buffer.from(token, 'base64').toString() : MARK;
  if (!position.startsWith(MARK))
    refuse(invalidTokenCode, `The pagination token '${token ?? ''}' is invalid.`);
  const after = position.slice(MARK.length);
  const rest = items.filter((item) => keyOf(item) > after).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const page = rest.slice(0, size);
  const last = page.at(-1);
  if (last === undefined || rest.length === page.length) return { page };
  return { page, nextToken: Buffer.from(MARK + keyOf(last)).toString('base64') };
}
