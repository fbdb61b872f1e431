import type { Retained } from '../../loadbalancer/gc/unproven.ts';
import { needsAttention, type ServiceSummary } from '../../loadbalancer/tools/summary.ts';
import type { PoolSummary } from '../../pools/summary.ts';
import { hanging, shortened, WIDTH, widthOf } from '../output/layout.ts';
import { counted, type Line, type Span } from '../output/terminal.ts';

const MIN_ADDRESS_WIDTH = 20;
const GAP = 2;

interface Row {
  readonly cells: readonly Span[];
  readonly last: string;
}

export function statusLines(
  services: readonly ServiceSummary[],
  retained: readonly Retained[],
  isWide: boolean,
): Line[] {
  const kept = retained.map(({ name, service, address }) => ({ cells: [name, service], last: address }));
  const unread = services.filter(({ failedReads }) => failedReads.length > 0);
  const [first, ...others] = services.filter(needsAttention);
  const total = `${counted(services.length, 'Service')}.`;
  return [
    ...table(['SERVICE', 'KIND', 'READY', 'HEALTHY', 'STATE', 'ADDRESS'], services.map(rowOf), isWide),
    ...table(['RETAINED BALANCER', 'FROM', 'ADDRESS'], kept, isWide),
    ...unread
      .slice(0, 1)
      .flatMap(({ service, failedReads }) =>
        hanging(
          [],
          `A read failed for ${counted(unread.length, 'Service')}, such as ${service}: ${failedReads[0]}`,
        ),
      ),
    first
      ? [`${total} `, ['red', `${others.length + 1} in trouble:`], ` run outrigger inspect ${first.service}`]
      : [total],
  ];
}

export function poolLines(pools: readonly PoolSummary[]): Line[] {
  const rows = pools.map(({ pool, minSize, maxSize, size, ready, upToDate, isReady, states }): Row => ({
    cells: [
      pool,
      `${size} (${minSize} to ${maxSize})`,
      isReady ? `${ready}` : ['red', `${ready}`],
      `${upToDate}`,
    ],
    last: states.map(({ reason }) => reason).join(', ') || '-',
  }));
  const details = pools.flatMap(({ pool, states }) =>
    states.flatMap(({ message }) => hanging([`${pool}: `], message)),
  );
  return [
    ...table(['NODE POOL', 'SIZE', 'READY', 'UP-TO-DATE', 'STATE'], rows, true),
    ...details,
    ...(details.length > 0 ? [[]] : []),
  ];
}

function rowOf(summary: ServiceSummary): Row {
  const { service, kind, ready, addresses } = summary;
  const readiness: Span = ready === undefined ? '-' : ready ? ['green', 'yes'] : ['red', 'no'];
  return {
    cells: [service, kind, readiness, healthOf(summary), stateOf(summary)],
    last: addresses.join(',') || '-',
  };
}

function healthOf({ backends, deleting }: ServiceSummary): Span {
  if (deleting) return '-';
  if (backends?.healthy === undefined) return ['dim', 'unknown'];
  const text = `${backends.healthy}/${backends.registered}`;
  return backends.healthy === 0 ? ['red', text] : text;
}

function stateOf({ paused, deleting, replacing, notReadyReason }: ServiceSummary): string {
  const states = [paused && 'paused', deleting && 'deleting', replacing && `replacing (${replacing.stage})`];
  return [...states, !paused && !deleting && notReadyReason].filter(Boolean).join(', ') || '-';
}

/** The last column gives way, since an address on AWS alone takes 70 characters. */
function table(allTitles: readonly string[], rows: readonly Row[], isWide: boolean): Line[] {
  if (rows.length === 0) return [];
  const titles = allTitles.slice(0, -1);
  const header = titles.map((title): Span => ['bold', title]);
  const widths = titles.map(
    (title, column) =>
      GAP + Math.max(title.length, ...rows.map(({ cells }) => widthOf([cells[column] ?? '']))),
  );
  const room = isWide
    ? Infinity
    : Math.max(MIN_ADDRESS_WIDTH, WIDTH - widths.reduce((sum, width) => sum + width));
  const padded = (cells: readonly Span[]): Span[] =>
    cells.flatMap((cell, column) => [cell, ' '.repeat((widths[column] ?? 0) - widthOf([cell]))]);
  return [
    [...padded(header), ['bold', allTitles.at(-1) ?? '']],
    ...rows.map(({ cells, last }) => [...padded(cells), shortened(last, room)]),
    [],
  ];
}
