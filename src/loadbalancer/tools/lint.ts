import { UserError } from '../../base/errors.ts';
import { unique } from '../../base/lists.ts';
import { type Remark, remarks } from '../../base/preview.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import type { Service } from '../../kube/objects.ts';
import { desireClassic } from '../desired/classic.ts';
import { createPlanContext } from '../desired/context.ts';
import { askedRanges, desirePorts } from '../desired/exposure.ts';
import { desireIdentities, desireScheme, oneForEach } from '../desired/identities.ts';
import { desireNetwork } from '../desired/network.ts';
import { desireUserTags } from '../desired/tags.ts';
import type { BalancerOptions, Observed } from '../inputs.ts';
import { NO_NODES } from '../node-set.ts';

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
  nodeSet: NO_NODES,
  failures: [],
  capabilities: new Map(),
  showsAllWrites: true,
};

/** Runs the parts of planning that need no cloud. Unlike a plan, it goes on past the first mistake. */
export function lintService(cloud: CloudInfo, options: BalancerOptions, service: Service): Remark[] {
  const context = createPlanContext({ cloud, options, service, observed: NOTHING_OBSERVED }, []);
  const { diagnostics, settings, balancerType } = context;
  const attempt = <T>(check: () => T): T | undefined => {
    try {
      return check();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      diagnostics.refuse(error.reason, error.message);
      return undefined;
    }
  };

  const scheme = attempt(() => desireScheme(context)) ?? 'internet-facing';
  const ports = attempt(() => desirePorts(context));
  if (ports)
    attempt(() =>
      balancerType === 'NLB' ? desireNetwork(context, ports, scheme) : desireClassic(context, ports),
    );
  // Only the cloud knows whether a balancer is there to adopt.
  attempt(() => desireIdentities({ ...context, settings: { ...settings, adopt: undefined } }));
  attempt(() => askedRanges(context));
  attempt(() => desireUserTags(context));
  if (cloud.profile.balancing.subnetsPerBalancer === 'one') {
    for (const setting of ['subnets', 'subregions', 'publicIps'] as const)
      attempt(() => oneForEach(context, setting, settings[setting]));
  }
  const problems = unique([...diagnostics.refusals, ...diagnostics.problems], ({ message }) => message);
  return [...remarks('problem', problems), ...remarks('notice', diagnostics.notices)];
}
