const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3, // the micro sign
  μs: 1e-3, // the Greek letter
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
// Sticky, so that each term starts where the last one ended.
const DURATION_TERM = new RegExp(String.raw`(\d+(?:\.\d*)?|\.\d+)(${Object.keys(UNIT_MS).join('|')})`, 'gy');

/** A duration as Go writes it, such as `1m30s`, in milliseconds. Undefined for any other text. */
export function parseDuration(text: string): number | undefined {
  const terms = text.replace(/^\+/, '');
  if (terms === '0') return 0;
  if (!terms || terms.replace(DURATION_TERM, '')) return undefined;
  let totalMs = 0;
  for (const [, amount, unit = ''] of terms.matchAll(DURATION_TERM))
    totalMs += Number(amount) * (UNIT_MS[unit] ?? NaN);
  return totalMs;
}

/** Rounded up to whole seconds, and from a minute on to whole minutes. */
export function formatDuration(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.ceil(seconds / 60);
  return (minutes >= 60 ? `${Math.floor(minutes / 60)}h` : '') + (minutes % 60 > 0 ? `${minutes % 60}m` : '');
}
