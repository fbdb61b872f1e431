import type { Retained } from '../../loadbalancer/gc/unproven.ts';
import { needsAttention, type ServiceSummary } from '../../loadbalancer/tools/summary.ts';
import { hanging, shortened, WIDTH, widthOf } from '../output/layout.ts';
import { counted, type Line, type Span } from '../output/terminal.ts';

const MIN_ADDRESS_WIDTH = 20;
const GAP = 2;

interface Row {
  readonly cells: readonly Span[];
  readonly address: string;
}

export function statusLines(
  services: readonly ServiceSummary[],
  retained: readonly Retained[],
  isWide: boolean,
): Line[] {
  const kept = retained.map(({ name, service, address }) => ({ cells: [name, service], address }));
  const unread = services.filter(({ failedReads }) => failedReads.length > 0);
  const [first, ...others] = services.filter(needsAttention);
  const total = `${counted(services.length, 'Service')}.`;
  return [
    ...table(['SERVICE', 'KIND', 'READY', 'HEALTHY', 'STATE'], services.map(rowOf), isWide),
    ...table(['RETAINED BALANCER', 'FROM'], kept, isWide),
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

function rowOf(summary: ServiceSummary): Row {
  const { service, kind, ready, addresses } = summary;
  const readiness: Span = ready === undefined ? '-' : ready ? ['green', 'yes'] : ['red', 'no'];
  return {
    cells: [service, kind, readiness, healthOf(summary), stateOf(summary)],
    address: addresses.join(',') || '-',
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

/** The address comes last and gives way, since AWS's alone take 70 columns. */
function table(titles: readonly string[], rows: readonly Row[], isWide: boolean): Line[] {
  if (rows.length === 0) return [];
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
    [...padded(header), ['bold', 'ADDRESS']],
    ...rows.map(({ cells, address }) => [...padded(cells), shortened(address, room)]),
    [],
  ];
}
