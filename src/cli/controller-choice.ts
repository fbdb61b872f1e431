import { UserError } from '../base/errors.ts';
import { nearest } from '../base/nearest.ts';
import { type ControllerEntry, CONTROLLERS } from './controllers.ts';

/** Reads `--controllers` as Go does: the first mention decides, and only `*` brings in the unmentioned. */
export function chooseControllers(items: readonly string[]): ControllerEntry[] {
  const mentions = items
    .filter((item) => item !== '*')
    .map((item) => ({
      entry: controllerNamed(item.replace(/^-/, ''), '--controllers'),
      isOn: !item.startsWith('-'),
    }));
  return CONTROLLERS.filter(
    (entry) =>
      mentions.find((formatList) => formatList.entry === entry)?.isOn ??
      (items.includes('*') && !entry.isOffByDefault),
  );
}

export function controllerNamed(word: string, setting: string): ControllerEntry {
  const entry = CONTROLLERS.find(({ name, alias }) => word === name || word === alias);
  if (entry) return entry;
  const aliases = CONTROLLERS.map(({ alias }) => alias);
  const meant = nearest(word, [...aliases, ...CONTROLLERS.map(({ name }) => name)]);
  const remedy = meant ? `Did you mean ${meant}?` : `Choose from ${aliases.join(', ')}.`;
  throw new UserError(`${setting} names an unknown controller, ${JSON.stringify(word)}. ${remedy}`);
}
