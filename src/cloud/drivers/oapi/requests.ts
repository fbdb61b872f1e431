import { chunks } from '../../../base/lists.ts';
import { isCloudError } from '../../calls/cloud-error.ts';
import { readInParts } from '../../calls/isolate.ts';
import { allPages, MAX_FILTER_VALUES } from '../wire.ts';
import type { Page } from './types.ts';

const RESULTS_PER_PAGE = 1000;

/** Each page is translated as it comes, so that the rest of it can be dropped. */
export function readAll<Key extends string, Item, T>(
  call: (request: object) => Promise<Page<Key, Item>>,
  key: Key,
  Filters: object | undefined,
  translate: (item: Item) => T | T[],
): Promise<T[]> {
  return allPages(async (NextPageToken) => {
    const page = await call({ Filters, ResultsPerPage: RESULTS_PER_PAGE, NextPageToken });
    return [(page[key] ?? []).flatMap((item) => translate(item)), page.NextPageToken];
  });
}

/** The longest list that a filter takes is unconfirmed, and so is what an empty one matches. */
export async function readByFilter<T>(
  values: readonly string[],
  read: (part: readonly string[]) => Promise<T[]>,
): Promise<T[]> {
  const isTooMany = (error: unknown): boolean => isCloudError(error, 'quota', 'invalid');
  const parts = chunks(values, MAX_FILTER_VALUES).map((part) => readInParts(part, read, isTooMany));
  return (await Promise.all(parts)).flat();
}

/** A probe for a write. It must name nothing that exists, in case `DryRun` is ignored. */
export function dryRun(request: object): object {
  return { ...request, DryRun: true };
}

/** For deletions: treats any "not found" error as success. */
export function ignoringAbsence(error: unknown): void {
  if (!isCloudError(error, 'not-found')) throw error;
}
