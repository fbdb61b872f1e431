import { counted, type Line } from '../output/terminal.ts';
import type { Diagnosis } from './check-runner.ts';
import type { CapabilityRow } from './rights-checks.ts';
import type { EffectiveSetting } from './settings.ts';

const STYLES = { ok: 'green', skipped: 'dim', warning: 'yellow', error: 'red' } as const;

/** The findings come last, where a terminal leaves them in view. */
export function doctorLines(
  settings: readonly EffectiveSetting[],
  capabilities: readonly CapabilityRow[],
  findings: readonly Diagnosis[],
): Line[] {
  const [nameWidth, checkWidth] = [
    widest(settings.map(({ name }) => name)),
    widest(findings.map(({ check }) => check)),
  ];
  const count = (wanted: Diagnosis['level']): number =>
    findings.filter(({ level }) => level === wanted).length;
  const verdict = count('error') > 0 ? 'error' : count('warning') > 0 ? 'warning' : 'ok';
  return [
    [['bold', 'Settings']],
    ...settings.map(({ name, value, origin }): Line => [
      `  ${name.padEnd(nameWidth)}  ${value}  `,
      ['dim', `(${origin})`],
    ]),
    [],
    ...capabilityLines(capabilities),
    [['bold', 'Checks']],
    ...findings.map(({ check, level, message }): Line => [
      '  ',
      [STYLES[level], level.padEnd(widest(Object.keys(STYLES)))],
      `  ${check.padEnd(checkWidth)}  ${message}`,
    ]),
    [],
    [[STYLES[verdict], `${counted(count('error'), 'error')}, ${counted(count('warning'), 'warning')}.`]],
  ];
}

function capabilityLines(capabilities: readonly CapabilityRow[]): Line[] {
  if (capabilities.length === 0) return [];
  const nameWidth = widest(capabilities.map(({ name }) => name));
  const rows = capabilities.map(({ name, state, remedy }): Line => {
    const advice =
      state === 'off' ? `To turn it on, ${remedy}.` : `Not tried yet. If it turns out to be off, ${remedy}.`;
    const text = state === 'on' ? name : `${name.padEnd(nameWidth)}  ${advice}`;
    return ['  ', [state === 'on' ? 'green' : 'dim', state.padEnd('unknown'.length)], `  ${text}`];
  });
  return [[['bold', 'Capabilities']], ...rows, []];
}

function widest(texts: readonly string[]): number {
  return Math.max(0, ...texts.map(({ length }) => length));
}
