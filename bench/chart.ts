import { EVENTS, type Run } from './life-cycle.ts';
import { formatNumber } from './report.ts';

const COLOURS = ['#0969da', '#bc4c00', '#8c959f'];
const PANELS = [
  { field: 'calls', title: 'Cloud calls' },
  { field: 'seconds', title: 'Seconds' },
] as const;
const MARGIN = 20;
const LABEL_WIDTH = 70;
const PANEL_WIDTH = 340;
const LONGEST_BAR = 280;
const BAR_PITCH = 17;
const GROUP_GAP = 14;
const TOP = 96;

/** Bars for each event and controller, in a panel for calls and one for seconds. */
export function drawChart(title: string, runs: readonly Run[]): string {
  const topOf = (event: number): number => TOP + event * (runs.length * BAR_PITCH + GROUP_GAP);
  const [width, height] = [2 * MARGIN + LABEL_WIDTH + PANELS.length * PANEL_WIDTH, topOf(EVENTS.length) + 6];

  const legend = runs.flatMap(({ name }, index) => {
    const x = MARGIN + index * 110;
    return [bar(x, 42, 13, index), label(x + 19, 42, name)];
  });
  const events = EVENTS.map((event, index) => label(MARGIN, topOf(index), event));
  const panels = PANELS.flatMap(({ field, title }, panel) => {
    const x = MARGIN + LABEL_WIDTH + panel * PANEL_WIDTH;
    const most = Math.max(...runs.flatMap((run) => EVENTS.map((event) => run[event][field])));
    const bars = EVENTS.flatMap((event, group) =>
      runs.flatMap((run, index) => {
        const value = run[event][field];
        const [y, length] = [topOf(group) + index * BAR_PITCH, Math.ceil((value / most) * LONGEST_BAR)];
        return [bar(x, y, length, index), label(x + length + 5, y, formatNumber(value))];
      }),
    );
    return [label(x, TOP - 22, title, 'bold'), ...bars];
  });

  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="13" fill="#1f2328" role="img">`,
    `<title>${title}</title>`,
    // A background of its own keeps it legible on a dark page.
    '<rect width="100%" height="100%" fill="#fff"/>',
    label(MARGIN, 16, title, 'bold'),
    ...legend,
    ...events,
    ...panels,
    '</svg>\n',
  ].join('\n');
}

function bar(x: number, y: number, length: number, controller: number): string {
  return `<rect x="${x}" y="${y}" width="${length}" height="13" fill="${COLOURS[controller] ?? '#000'}"/>`;
}

function label(x: number, top: number, words: string, weight = 'normal'): string {
  return `<text x="${x}" y="${top + 11}" font-weight="${weight}">${words}</text>`;
}
