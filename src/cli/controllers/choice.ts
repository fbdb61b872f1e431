import type { Logger } from 'pino';
import { UserError } from '../../base/errors.ts';
import { without } from '../../base/lists.ts';
import { nearest } from '../../base/nearest.ts';
import type { Flags } from '../flags/flags.ts';
import { isChosen, type ControllerDef } from './definition.ts';
import { CONTROLLERS } from './table.ts';

/** The controllers that the flags enable. Throws if a controller's own flags are wrong. */
export function enabledControllers(flags: Flags, log: Logger): ControllerDef[] {
  const enabled = chooseControllers(flags.controllers);
  for (const def of CONTROLLERS) def.checkFlags?.(flags, enabled.includes(def), log);
  return enabled;
}

export function chooseControllers(items: readonly string[]): ControllerDef[] {
  for (const item of without(items, ['*'])) assertKnown(item.replace(/^-/, ''));
  return CONTROLLERS.filter((def) => isChosen(def, items));
}

function assertKnown(given: string): void {
  if (CONTROLLERS.some(({ name, alias }) => given === name || given === alias)) return;
  const aliases = CONTROLLERS.map(({ alias }) => alias);
  const meant = nearest(given, [...aliases, ...CONTROLLERS.map(({ name }) => name)]);
  const remedy = meant ? `Did you mean ${meant}?` : `Choose from ${aliases.join(', ')}.`;
  throw new UserError(`--controllers names an unknown controller, ${JSON.stringify(given)}. ${remedy}`);
}
