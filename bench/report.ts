// Everything is printed as Markdown, ready for docs/performance.md.

export interface Target {
  readonly what: string;
  readonly measured: number;
  readonly bound: 'at most' | 'at least';
  readonly limit: number;
}

export function atMost(limit: number, what: string, measured: number): Target {
  return { what, measured, bound: 'at most', limit };
}

export function atLeast(limit: number, what: string, measured: number): Target {
  return { what, measured, bound: 'at least', limit };
}

export function isMet({ measured, bound, limit }: Target): boolean {
  return bound === 'at most' ? measured <= limit : measured >= limit;
}

export function formatNumber(value: number): string {
  if (Number.isInteger(value) || value >= 100) return value.toFixed(0);
  return value.toFixed(value >= 10 ? 1 : 2);
}

export function printTable(head: readonly string[], rows: readonly (readonly (string | number)[])[]): void {
  const lines = [head, head.map(() => '---'), ...rows].map(
    (cells) =>
      `| ${cells.map((cell) => (typeof cell === 'number' ? formatNumber(cell) : cell)).join(' | ')} |`,
  );
  console.log(`${lines.join('\n')}\n`);
}

export function printTargets(targets: readonly Target[]): void {
  if (targets.length === 0) return;
  printTable(
    ['Target', 'Limit', 'Measured', ''],
    targets.map((target) => [
      target.what,
      `${target.bound} ${formatNumber(target.limit)}`,
      target.measured,
      isMet(target) ? 'met' : 'MISSED',
    ]),
  );
}
