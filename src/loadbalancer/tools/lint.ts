import { UserError } from '../../base/errors.ts';
import { unique } from '../../base/lists.ts';
import { type Remark, remarks } from '../../base/preview.ts';
import type { Site } from '../../cloud/cloud.ts';
import type { Service } from '../../kube/objects.ts';
import { desireClassic } from '../desired/classic.ts';
import { openDraft } from '../desired/draft.ts';
import { askedRanges, desirePorts } from '../desired/exposure.ts';
import { desireNetwork } from '../desired/network.ts';
import { desireScheme, desireSlots, oneForEach } from '../desired/slots.ts';
import { desireUserTags } from '../desired/tags.ts';
import { NO_FLEET } from '../fleet.ts';
import type { BalancerOptions, Observed } from '../inputs.ts';

export const NOTHING_OBSERVED: Observed = {
  balancers: new Map(),
  networkBalancers: new Map(),
  targetGroups: new Map(),
  groups: new Map(),
  attributes: new Map(),
  networkAttributes: new Map(),
  listeners: new Map(),
  targets: new Map(),
  subnets: new Map(),
  routeTables: new Map(),
  owned: { balancers: [], targetGroups: [], groups: [] },
  fleet: NO_FLEET,
  failures: [],
};

/** Runs the parts of planning that need no cloud. Unlike a plan, it goes on past the first mistake. */
export function lintService(site: Site, options: BalancerOptions, service: Service): Remark[] {
  const draft = openDraft({ site, options, service, observed: NOTHING_OBSERVED }, []);
  const { findings, settings, flavour } = draft;
  const attempt = <T>(check: () => T): T | undefined => {
    try {
      return check();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      findings.refuse(error.reason, error.message);
      return undefined;
    }
  };

  const scheme = attempt(() => desireScheme(draft)) ?? 'internet-facing';
  const ports = attempt(() => desirePorts(draft));
  if (ports)
    attempt(() => (flavour === 'NLB' ? desireNetwork(draft, ports, scheme) : desireClassic(draft, ports)));
  // Only the cloud knows whether a balancer is there to adopt.
  attempt(() => desireSlots({ ...draft, settings: { ...settings, adopt: undefined } }));
  attempt(() => askedRanges(draft));
  attempt(() => desireUserTags(draft));
  if (site.profile.balancing.subnetsPerBalancer === 'one') {
    for (const setting of ['subnets', 'subregions', 'publicIps'] as const)
      attempt(() => oneForEach(draft, setting, settings[setting]));
  }
  const problems = unique([...findings.refusals, ...findings.problems], ({ message }) => message);
  return [...remarks('problem', problems), ...remarks('notice', findings.notices)];
}
