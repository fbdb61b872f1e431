import { groupBy, without } from '../../base/lists.ts';
import { type Preview, type PreviewStep, type Remark, verbOf } from '../../base/preview.ts';
import { counted, type Line, type Span } from '../output/terminal.ts';

const SIGNS = { create: ['green', '+'], change: ['yellow', '~'], delete: ['red', '-'] } as const;
const LABELS = { unknown: ['red', 'error'], problem: ['red', 'problem'], notice: ['cyan', 'note'] } as const;

export type PlanSummary = Record<
  keyof typeof SIGNS | 'disruptive' | 'bookkeeping' | 'problems' | 'errors',
  number
>;

export function summarize(previews: readonly Preview[]): PlanSummary {
  const all = previews.flatMap(({ steps }) => steps);
  const steps = all.filter(({ bookkeeping }) => !bookkeeping);
  const count = (verb: string): number => steps.filter(({ change }) => verbOf(change) === verb).length;
  const levels = previews.flatMap(({ remarks }) => remarks.map(({ level }) => level));
  return {
    create: count('create'),
    change: count('change'),
    delete: count('delete'),
    disruptive: steps.filter(({ disruptive }) => disruptive).length,
    bookkeeping: all.length - steps.length,
    problems: levels.filter((level) => level === 'problem').length,
    errors: levels.filter((level) => level === 'unknown').length,
  };
}

export function planJson(previews: readonly Preview[]): object {
  const stepJson = ({ action, change, disruptive = false, bookkeeping = false }: PreviewStep): object => ({
    verb: verbOf(change),
    ...change,
    disruptive,
    bookkeeping,
    action,
  });
  const items = previews
    .filter(({ steps, remarks }) => steps.length + remarks.length > 0)
    .map((preview) => ({ ...preview, steps: preview.steps.map(stepJson) }));
  return { summary: summarize(previews), items };
}

export function planLines(previews: readonly Preview[]): Line[] {
  return [...previews.flatMap(previewLines), ...bookkeepingLines(previews), ...summaryLines(previews)];
}

function previewLines({ kind, name, steps, remarks }: Preview): Line[] {
  const changes = steps.filter(({ bookkeeping }) => !bookkeeping);
  if (changes.length + remarks.length === 0) return [];
  const byResource = groupBy(changes, ({ change }) => change.resource);
  const lines = [...byResource].flatMap(([resource, ofResource]): Line[] => {
    if (resource === kind) return ofResource.map((step) => stepLine('  ', step));
    const whole = ofResource.filter(({ change }) => change.part === undefined);
    const heading: Line[] =
      whole.length > 0 ? whole.map((step) => stepLine('  ', step)) : [['  ', SIGNS.change, ` ${resource}`]];
    return [...heading, ...without(ofResource, whole).map((step) => stepLine('      ', step))];
  });
  return [[['bold', `${kind} ${name}`]], ...lines, ...remarks.map(remarkLine), []];
}

function stepLine(indent: string, { change, disruptive }: PreviewStep): Line {
  const { resource, part = resource, before, after } = change;
  const verb = verbOf(change);
  const detail = verb === 'change' ? `${before} -> ${after}` : (after ?? before);
  const warning: Span[] = disruptive ? ['  ', ['red', '[can interrupt traffic]']] : [];
  return [indent, SIGNS[verb], ` ${part}`, detail ? `: ${detail}` : '', ...warning];
}

function remarkLine({ level, reason, message }: Remark): Line {
  const [style, label] = LABELS[level];
  return ['  ', [style, `${label} ${reason}:`], ` ${message}`];
}

function bookkeepingLines(previews: readonly Preview[]): Line[] {
  const lines = previews.flatMap(({ kind, name, steps }): Line[] => {
    const byPart = groupBy(
      steps.filter(({ bookkeeping }) => bookkeeping).map(({ change }) => change),
      ({ part }) => part,
    );
    const phrases = Array.from(byPart, ([part, changes]) => {
      const resources = new Set(
        changes.map(({ resource }) => resource).filter((resource) => resource !== kind),
      );
      return resources.size > 0 ? `${part} on ${[...resources].join(', ')}` : part;
    });
    return phrases.length > 0 ? [[['dim', `  ${kind} ${name}: ${phrases.join('; ')}`]]] : [];
  });
  return lines.length > 0 ? [[['bold', 'Bookkeeping'], ', which changes no traffic'], ...lines, []] : [];
}

function summaryLines(previews: readonly Preview[]): Line[] {
  const { create, change, delete: remove, disruptive, problems, errors } = summarize(previews);
  const countOf = (noun: string): number => previews.filter(({ kind }) => kind === noun).length;
  const nouns = ['Service', ...['Node', 'NodePool'].filter((noun) => countOf(noun) > 0)];
  const checked = nouns.map((noun) => counted(countOf(noun), noun)).join(' and ');
  const verdict: Span =
    create + change + remove === 0
      ? [errors + problems > 0 ? 'bold' : 'green', errors > 0 ? 'No changes found.' : 'No changes.']
      : ['bold', `Plan: ${create} to create, ${change} to change, ${remove} to delete.`];
  const alarms = [
    disruptive > 0 && `${counted(disruptive, 'step')} can interrupt traffic.`,
    problems > 0 && `${counted(problems, 'problem')} to mend.`,
    errors > 0 && `The plan is incomplete: ${counted(errors, 'read')} failed.`,
  ].flatMap((text): Line[] => (text ? [[['red', text]]] : []));
  return [[verdict, ` Checked ${checked}.`], ...alarms];
}
