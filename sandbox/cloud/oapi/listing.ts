// What the Read actions share: filters and pages.
import { pageOf } from '../paging.ts';
import type { Tags } from '../state.ts';
import { type ApiRequest, refuse } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';

type Field = string | number | boolean | undefined;

/** For each filter name, the values of a resource that it is compared with. There are no wildcards. */
export type Filters<Resource> = Record<string, (resource: Resource) => Field | Field[]>;

export const TAG_FILTERS: Filters<{ tags: Tags }> = {
  TagKeys: ({ tags }) => Object.keys(tags),
  TagValues: ({ tags }) => Object.values(tags),
  Tags: ({ tags }) => Object.entries(tags).map((pair) => pair.join('=')),
};

/** An unknown ID finds nothing, and is no error. */
export function list<Resource extends { id: string }>(
  request: ApiRequest,
  resources: ReadonlyMap<string, Resource>,
  known: Filters<Resource>,
): { page: Resource[]; nextToken?: string } {
  const { account, params } = request;
  return pageOf([...resources.values()].filter(readFilters(request, known)), ({ id }) => id, {
    size: Math.min(params.integer('ResultsPerPage', [1, 1000]) ?? Infinity, account.quotas.pageSize),
    token: params.text('NextPageToken'),
    invalidTokenCode: '4047',
  });
}

export function readFilters<Resource>(
  request: ApiRequest,
  known: Filters<Resource>,
): (resource: Resource) => boolean {
  const given = request.params.child('Filters');
  if (!given) return () => true;
  const tests = given.names().map((name) => {
    const fieldOf = Object.hasOwn(known, name) ? known[name] : undefined;
    if (!fieldOf) return refuse('3001', `The filter ${name} is not known.`);
    const isWanted = readFilter(request, given, name);
    return (resource: Resource) => isWanted([fieldOf(resource)].flat());
  });
  return (resource) => tests.every((test) => test(resource));
}

/** Some lists are left out of a reply when they are empty, and others are not. */
export function omitEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

function readFilter({ account }: ApiRequest, given: Params, name: string): (fields: Field[]) => boolean {
  const { behaviour, quotas } = account;
  if (given.text(name)) given.invalid(name, 'must be a list');
  const values = given.texts(name);
  if (values.length > quotas.filterValues) given.invalid(name, 'is too long');
  if (values.length === 0) {
    if (behaviour.emptyFilter === 'refused') given.invalid(name, 'must not be empty');
    return () => behaviour.emptyFilter === 'matchesAll';
  }
  const wanted = new Set(values);
  return (fields) => fields.some((field) => field !== undefined && wanted.has(String(field)));
}
