import { without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { BalancerType } from '../../cloud/profiles/balancing.ts';
import { Diagnostics } from '../diagnostics.ts';
import type { Inputs } from '../inputs.ts';
import { digest } from '../ownership/state-codec.ts';
import { fallbackEntries, StoredState } from '../ownership/stored-state.ts';
import { parseSettings, type Settings } from '../settings/settings.ts';
import { type RawAnnotation, spellingsOf } from '../settings/spelling.ts';
import { desireBalancerType } from './balancer-type.ts';
import { findServing } from './identities.ts';

/** The inputs of a plan, with what has been settled about them and a place to note what is wrong. */
export interface PlanContext extends Inputs {
  readonly balancerType: BalancerType;
  readonly settings: Settings;
  /** The balancers that carry the Service's traffic today. */
  readonly serving: readonly AnyBalancer[];
  readonly stored: StoredState;
  readonly diagnostics: Diagnostics;
}

/** `held` are annotations to treat as absent. */
export function createPlanContext(inputs: Inputs, suppressed: readonly RawAnnotation[]): PlanContext {
  const { balancing } = inputs.cloud.profile;
  const serving = findServing(inputs);
  const stored = new StoredState(serving, fallbackEntries(inputs.service, inputs.observed.owned));
  for (const entry of suppressed) stored.keep(suppressedEntry(entry));

  const { written, unknown } = spellingsOf(inputs.service, balancing);
  const spellings = { written: without(written, suppressed, ({ key }) => key), unknown };
  const diagnostics = new Diagnostics();
  const balancerType = desireBalancerType(
    inputs.cloud,
    parseSettings(spellings, balancing),
    serving[0],
    diagnostics,
  );
  return {
    ...inputs,
    balancerType,
    settings: parseSettings(spellings, balancing, balancerType, diagnostics),
    serving,
    stored,
    diagnostics,
  };
}

export function suppressedEntry({ key, raw }: RawAnnotation): string {
  return `h:${digest(key, raw)}`;
}
