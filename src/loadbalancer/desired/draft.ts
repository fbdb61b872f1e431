import { without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/network-model.ts';
import type { Flavour } from '../../cloud/profiles/balancing.ts';
import { Findings } from '../findings.ts';
import type { Inputs } from '../inputs.ts';
import { digest } from '../ownership/memory.ts';
import { Past } from '../ownership/past.ts';
import { parseSettings, type Settings } from '../settings/settings.ts';
import { spellingsOf, type Written } from '../settings/spelling.ts';
import { desireFlavour } from './flavour.ts';
import { findServing } from './slots.ts';

/** The inputs of a plan, with what has been settled about them and a place to note what is wrong. */
export interface Draft extends Inputs {
  readonly flavour: Flavour;
  readonly settings: Settings;
  /** The balancers that carry the Service's traffic today. */
  readonly serving: readonly AnyBalancer[];
  readonly past: Past;
  readonly findings: Findings;
}

/** `held` are annotations to treat as absent. */
export function openDraft(inputs: Inputs, held: readonly Written[]): Draft {
  const { balancing } = inputs.site.profile;
  const serving = findServing(inputs);
  const past = new Past(serving);
  for (const entry of held) past.keep(heldWord(entry));

  const { written, strays } = spellingsOf(inputs.service, balancing);
  const spellings = { written: without(written, held, ({ key }) => key), strays };
  const findings = new Findings();
  const flavour = desireFlavour(inputs.site, parseSettings(spellings, balancing), serving[0], findings);
  return {
    ...inputs,
    flavour,
    settings: parseSettings(spellings, balancing, flavour, findings),
    serving,
    past,
    findings,
  };
}

export function heldWord({ key, raw }: Written): string {
  return `h:${digest(key, raw)}`;
}
