import { usageOf, type Flag, type FlagTable } from './parser.ts';

const WIDTH = 100;
const INDENT = ' '.repeat(6);

export function formatHelp(
  commands: Readonly<Record<string, { readonly help: string }>>,
  flags: FlagTable,
): string {
  const groups = new Map<string, string[]>();
  for (const [name, flag] of Object.entries(flags)) {
    groups.set(flag.group, [...(groups.get(flag.group) ?? []), describeFlag(name, flag)]);
  }
  return [
    'Outrigger, a Kubernetes cloud controller manager for Outscale and AWS.',
    '',
    'Usage:',
    item('outrigger --cloud-provider=osc|aws [flags]', 'Run the controllers.'),
    ...Object.entries(commands).map(([name, { help }]) => item(`outrigger ${name}`, help)),
    ...[...groups].flatMap(([group, items]) => ['', `${group}:`, ...items]),
  ].join('\n');
}

export function describeFlag(name: string, flag: Flag<unknown>): string {
  const usage = (flag.short ? `-${flag.short}, ` : '') + usageOf(name, flag);
  if (flag.default === undefined) return item(`${usage} (required)`, flag.help);
  return item(['', 'false'].includes(flag.default) ? usage : `${usage} (default ${flag.default})`, flag.help);
}

function item(heading: string, help: string): string {
  const lines =
    help.match(new RegExp(String.raw`\S.{0,${WIDTH - INDENT.length - 1}}(?=\s|$)|\S+`, 'g')) ?? [];
  return [`  ${heading}`, ...lines.map((line) => INDENT + line)].join('\n');
}
