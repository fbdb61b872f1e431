import type { Logger } from 'pino';
import { UserError } from '../../base/errors.ts';
import { nearest } from '../../base/nearest.ts';
import type { ControllerDef } from './definition.ts';
import { CONTROLLERS } from './table.ts';
import type { Flags } from '../flags/flags.ts';

/** The controllers that the flags enable. Throws if a controller's own flags are wrong. */
export function enabledControllers(flags: Flags, log: Logger): ControllerDef[] {
  const enabled = chooseControllers(flags.controllers);
  for (const def of CONTROLLERS) def.checkFlags?.(flags, enabled.includes(def), log);
  return enabled;
}

/** Reads `--controllers` as Go does: the first mention decides, and only `*` brings in the unmentioned. */
export function chooseControllers(items: readonly string[]): ControllerDef[] {
  const mentions = items
    .filter((item) => item !== '*')
    .map((item) => ({
      def: controllerNamed(item.replace(/^-/, '')),
      isOn: !item.startsWith('-'),
    }));
  return CONTROLLERS.filter(
    (def) =>
      mentions.find((mention) => mention.def === def)?.isOn ?? (items.includes('*') && !def.isOffByDefault),
  );
}

function controllerNamed(given: string): ControllerDef {
  const def = CONTROLLERS.find(({ name, alias }) => given === name || given === alias);
  if (def) return def;
  const aliases = CONTROLLERS.map(({ alias }) => alias);
  const meant = nearest(given, [...aliases, ...CONTROLLERS.map(({ name }) => name)]);
  const remedy = meant ? `Did you mean ${meant}?` : `Choose from ${aliases.join(', ')}.`;
  throw new UserError(`--controllers names an unknown controller, ${JSON.stringify(given)}. ${remedy}`);
}
