import { formatList, groupBy } from '../../base/lists.ts';
import { quote } from '../../loadbalancer/spec/diagnostics.ts';
import type { NodeReport } from '../../loadbalancer/tools/inspect/nodes.ts';
import type { SettingOrigin } from '../../loadbalancer/tools/inspect/origins.ts';
import type { Link } from '../../loadbalancer/tools/inspect/path.ts';
import type { Inspection } from '../../loadbalancer/tools/inspect/walk.ts';
import { hanging } from '../output/layout.ts';
import { counted, type Line, type Style } from '../output/terminal.ts';

const LINK_STYLES: Record<Link['state'], Style> = {
  ok: 'green',
  warning: 'yellow',
  broken: 'red',
  unknown: 'yellow',
  skipped: 'dim',
};
const NODE_STYLES: Record<NodeReport['state'], Style> = {
  healthy: 'green',
  unhealthy: 'red',
  pending: 'yellow',
  'left-out': 'yellow',
  unknown: 'dim',
  idle: 'dim',
};
const MAX_NODE_GROUPS = 10;
const MAX_NAMES = 3;
/** The defaults that bear on whether traffic arrives. JSON has the others too. */
const TELLING_DEFAULT =
  /-(type|scheme|source-ranges|target-node-labels|healthcheck-(interval|unhealthy-threshold))$/;

/** The verdict comes last, where a terminal leaves it in view. */
export function inspectLines(inspection: Inspection): Line[] {
  const { service, kind, paused, deleting, replacing } = inspection;
  const { links, firstBroken, nodes, settings, remarks, failedReads } = inspection;
  const section = (title: string, lines: readonly Line[]): Line[] =>
    lines.length > 0 ? [[['bold', title]], ...lines, []] : [];
  const remarkLines = (style: Style, label: string, message: string): Line[] =>
    hanging(['  ', [style, label.padEnd(13)]], message);
  return [
    [['bold', `Service ${service}`], ` (${kind}${paused ? ', paused' : ''}${deleting ? ', deleting' : ''})`],
    ...(replacing ? hanging([['cyan', 'Being replaced: ']], replacing.message) : []),
    [],
    ...section(
      'Path',
      links.flatMap((link) => linkLines(link, link.name === firstBroken)),
    ),
    ...section('Nodes', nodeLines(nodes)),
    ...section('Settings', settingLines(settings)),
    ...section('Remarks', [
      ...failedReads.flatMap((message) => remarkLines('red', 'read failed', message)),
      ...remarks.flatMap(({ level, message }) =>
        level === 'problem' ? remarkLines('red', level, message) : remarkLines('yellow', 'note', message),
      ),
    ]),
    ...verdictLines(inspection),
  ];
}

function linkLines({ name, state, summary, remedy, causedBy }: Link, isFirstBroken: boolean): Line[] {
  const head: Line = [
    isFirstBroken ? ['red', '> '] : '  ',
    [LINK_STYLES[state], state.padEnd(9)],
    name.padEnd(16),
  ];
  const more = causedBy ? `(a result of ${causedBy})` : isFirstBroken ? undefined : remedy;
  return hanging(head, more ? `${summary} ${more}` : summary);
}

/** Nodes that fare alike share an entry, so that 500 take no more room than 5. */
function nodeLines(nodes: readonly NodeReport[]): Line[] {
  const groups = [...groupBy(nodes, ({ state, reason }) => `${state} ${reason}`).values()];
  const lines = groups.slice(0, MAX_NODE_GROUPS).flatMap((alike): Line[] => {
    const { state, reason } = alike[0] as NodeReport;
    const names = formatList(
      alike.map(({ name, instanceId }) => name ?? `${instanceId} (no Node)`),
      MAX_NAMES,
    );
    const head: Line = ['  ', [NODE_STYLES[state], `${alike.length} ${state}`.padEnd(15)]];
    return [...hanging(head, names), ...(reason ? hanging([' '.repeat(17)], reason) : [])];
  });
  const rest = groups.slice(MAX_NODE_GROUPS).flat().length;
  return rest > 0 ? [...lines, [`  and ${rest} more, which --output=json lists`]] : lines;
}

function settingLines(settings: readonly SettingOrigin[]): Line[] {
  const shown = settings.filter(
    ({ origin, name }) => origin !== 'default' || TELLING_DEFAULT.test(`-${name}`),
  );
  const lines = shown.flatMap(({ name, value, origin, note }) =>
    hanging(
      ['  ', [origin === 'default' ? 'dim' : 'cyan', origin.padEnd(13)]],
      `${name}: ${origin === 'default' ? value : quote(value)}${note ? ` (${note})` : ''}`,
    ),
  );
  const rest = settings.length - shown.length;
  return rest > 0
    ? [...lines, ['  ', ['dim', 'default'.padEnd(13)], `${rest} more, which --output=json lists`]]
    : lines;
}

function verdictLines({ links, firstBroken, failedReads, ready }: Inspection): Line[] {
  const broken = links.find(({ name }) => name === firstBroken);
  if (broken)
    return [
      ...hanging([['red', 'Broken: ']], `${broken.name}. ${broken.summary}`),
      ...hanging([['bold', 'Remedy: ']], broken.remedy ?? ''),
    ];
  if (failedReads.length > 0)
    return [[['red', `No verdict, as ${counted(failedReads.length, 'read')} failed.`]]];
  const named = (label: string, wanted: Link['state']): string => {
    const names = links.filter(({ state }) => state === wanted).map(({ name }) => name);
    return names.length > 0 ? ` ${label}: ${formatList(names)}.` : '';
  };
  return [
    [['green', 'No link is broken.'], named('With a warning', 'warning'), named('Not checked', 'unknown')],
    ...(ready === false ? [['The Service is not ready all the same: see Remarks.']] : []),
  ];
}
