// What the Describe actions share: IDs, filters and pages.
import { pageOf } from '../paging.ts';
import type { Tags } from '../state.ts';
import { tagValue } from '../tags.ts';
import { wildcard } from '../wildcard.ts';
import { type ApiRequest, notImplemented, refuse, type Reply } from '../wire/action.ts';
import type { Range } from '../wire/params.ts';
import { type Kind, lookUp } from './lookup.ts';

type Field = string | number | boolean | undefined;

/** For each filter name, the values of a resource that it is compared with. */
export type Filters<Resource> = Record<string, (resource: Resource) => Field | Field[]>;

export interface Listing<Resource> {
  /** Present for resources that can be asked for by ID. */
  ids?: { kind: Kind; parameter: string };
  filters: Filters<Resource>;
  /** Present for resources that can be filtered by tag. */
  tagsOf?: (resource: Resource) => Tags;
  /** Picks out filters that are accepted and have no effect. */
  ignores?: (name: string) => boolean;
  maxResults?: Range;
}

const USUAL_MAX_RESULTS: Range = [5, 1000];

/** One unknown ID fails the whole call, whereas a filter just finds less. */
export function list<Resource extends { id: string }>(
  request: ApiRequest,
  resources: ReadonlyMap<string, Resource>,
  listing: Listing<Resource>,
): { page: Resource[]; nextToken?: string } {
  const { params } = request;
  const { ids } = listing;
  const matches = readFilters(request, listing);
  const named = ids
    ? [...new Set(params.texts(ids.parameter))].map((id) => lookUp(ids.kind, resources, id))
    : [];
  const size = pageSize(request, listing, named.length > 0);
  const found = (named.length > 0 ? named : [...resources.values()]).filter(matches);
  const token = params.text('NextToken');
  return pageOf(found, ({ id }) => id, { size, token, invalidTokenCode: 'InvalidPaginationToken' });
}

export function readFilters<Resource>(
  { account, params }: ApiRequest,
  listing: Listing<Resource>,
): (resource: Resource) => boolean {
  const filters = params
    .list('Filter')
    .map((filter) => ({ name: filter.required('Name'), values: filter.texts('Value') }));
  const { filterValues } = account.quotas;
  if (filters.reduce((count, { values }) => count + values.length, 0) > filterValues) {
    refuse('FilterLimitExceeded', `The maximum number of filter values on a single call is ${filterValues}`);
  }
  const effective = filters.filter(({ name }) => !listing.ignores?.(name));
  const tests = effective.map(({ name, values }) => {
    const fieldOf =
      fieldReader(name, listing) ?? refuse('InvalidParameterValue', `The filter '${name}' is invalid`);
    const isWanted = anyOf(values);
    return (resource: Resource) => {
      const field = fieldOf(resource);
      return Array.isArray(field) ? field.some(isWanted) : isWanted(field);
    };
  });
  return (resource) => tests.every((test) => test(resource));
}

export function isTagFilter(name: string): boolean {
  return /^tag(:|-key$|-value$)/.test(name);
}

/** The element is left out when there are no tags. */
export function tagSet(tags: Tags): Reply[] | undefined {
  const pairs = Object.entries(tags).map(([key, value]) => ({ key, value }));
  return pairs.length > 0 ? pairs : undefined;
}

function fieldReader<Resource>(
  name: string,
  { filters, tagsOf }: Listing<Resource>,
): Filters<Resource>[string] | undefined {
  if (Object.hasOwn(filters, name)) return filters[name];
  if (!tagsOf || !isTagFilter(name)) return undefined;
  if (name === 'tag-key') return (resource) => Object.keys(tagsOf(resource));
  if (name === 'tag-value') return (resource) => Object.values(tagsOf(resource));
  return (resource) => tagValue(tagsOf(resource), name.slice('tag:'.length));
}

function anyOf(values: string[]): (field: Field) => boolean {
  const isPattern = (value: string) => /[*?\\]/.test(value);
  const exact = new Set(values.filter((value) => !isPattern(value)));
  const patterns = values.filter(isPattern).map((value) => wildcard(value));
  return (field) =>
    field !== undefined &&
    (exact.has(String(field)) || patterns.some((pattern) => pattern.test(String(field))));
}

function pageSize<Resource>(
  { account, params }: ApiRequest,
  listing: Listing<Resource>,
  hasIds: boolean,
): number {
  const { behaviour, quotas } = account;
  if (!params.has('MaxResults') || behaviour.maxResults === 'ignored') return quotas.pageSize;
  if (behaviour.maxResults === 'refused') notImplemented('The parameter MaxResults');
  if (hasIds) {
    refuse('InvalidParameterCombination', 'A list of IDs cannot be used with MaxResults');
  }
  return Math.min(
    quotas.pageSize,
    params.requiredInteger('MaxResults', listing.maxResults ?? USUAL_MAX_RESULTS),
  );
}
