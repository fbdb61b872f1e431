export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

export function unique<T>(items: Iterable<T>, keyOf: (item: T) => unknown = (item) => item): T[] {
  const firsts = new Map<unknown, T>();
  for (const item of items) {
    const key = keyOf(item);
    if (!firsts.has(key)) firsts.set(key, item);
  }
  return [...firsts.values()];
}

export function without<T>(
  items: readonly T[],
  others: Iterable<T>,
  keyOf: (item: T) => unknown = (item) => item,
): T[] {
  if (items.length === 0) return [];
  const dropped = new Set<unknown>();
  for (const other of others) dropped.add(keyOf(other));
  return items.filter((item) => !dropped.has(keyOf(item)));
}

export function sameMembers<T>(left: readonly T[], right: readonly T[]): boolean {
  return without(left, right).length === 0 && without(right, left).length === 0;
}

export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Sorts by each criterion in turn: `true` comes before `false`, and less before more. */
export function sortBy<T>(
  items: Iterable<T>,
  criteria: (item: T) => readonly (boolean | number | string)[],
): T[] {
  const scored = Array.from(items, (item) => ({
    item,
    score: criteria(item).map((value) => (typeof value === 'boolean' ? Number(!value) : value)),
  }));
  scored.sort((left, right) => {
    for (const [index, mine] of left.score.entries()) {
      const theirs = right.score[index] ?? mine;
      if (mine !== theirs) return mine < theirs ? -1 : 1;
    }
    return 0;
  });
  return scored.map(({ item }) => item);
}

/** A list for a message, which stays short however many items there are. */
export function formatList(items: readonly string[], most = 8): string {
  const rest = items.length - most;
  return items.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
