import type { Balancer } from '../../cloud/model.ts';
import type { Flavour } from '../../cloud/profiles/balancing.ts';
import type { Findings } from '../findings.ts';
import type { Inputs } from '../inputs.ts';
import type { Past } from '../ownership/past.ts';
import type { Settings } from '../settings/settings.ts';

/** The inputs of a plan, with what has been settled about them and a place to note what is wrong. */
export interface Draft extends Inputs {
  readonly flavour: Flavour;
  readonly settings: Settings;
  /** The balancers that carry the Service's traffic today. */
  readonly serving: readonly Balancer[];
  readonly past: Past;
  readonly findings: Findings;
}
