import { refuse } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';

/** For each filter name, the values of a resource that it is compared with. */
export type Filters<Resource> = Record<string, (resource: Resource) => string[]>;

/** A filter with an empty list narrows nothing. */
export function readFilters<Resource>(
  params: Params,
  known: Filters<Resource>,
): (resource: Resource) => boolean {
  const given = params.child('Filters');
  if (!given) return () => true;
  const tests = given.names().map((name) => {
    const valuesOf = Object.hasOwn(known, name) ? known[name] : undefined;
    if (!valuesOf) return refuse('3001', `The filter ${name} is not known.`);
    const wanted = new Set(given.texts(name));
    return (resource: Resource) => wanted.size === 0 || valuesOf(resource).some((value) => wanted.has(value));
  });
  return (resource) => tests.every((test) => test(resource));
}
