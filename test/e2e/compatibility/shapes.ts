import assert from 'node:assert/strict';

/** The path and type of every leaf in a JSON value, such as `spec.listeners[].port:number`. */
export function fieldsOf(value: unknown, path = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, `${path}[]`));
  if (value === null || typeof value !== 'object')
    return [`${path}:${value === null ? 'null' : typeof value}`];
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(item, path ? `${path}.${key}` : key));
}

export function wordsOf(text: string) {
  return text.trim().split(/\s+/);
}

/** A later release may add to what it prints, but may not drop or rename anything. */
export function assertIncludes(actual: string[], released: string[]) {
  const missing = released.filter((item) => !actual.includes(item));
  assert.deepEqual(missing, [], `${missing.join(', ')} not among ${[...new Set(actual)].join(', ')}`);
}
