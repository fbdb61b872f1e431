import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { CACHED } from '../../cloud/inventory/listing.ts';
import type { Instance, Scheme, SecurityGroup, Subnet } from '../../cloud/model.ts';
import { SERVICES } from '../../kube/objects.ts';
import { desireBackends } from '../desired/backends.ts';
import { openDraft } from '../desired/draft.ts';
import { chooseNodeGroups } from '../desired/node-groups.ts';
import { discoverSubnets, noSubnetError } from '../desired/subnets.ts';
import type { Finding } from '../findings.ts';
import type { BalancerOptions, Fleet } from '../inputs.ts';
import { NOTHING_OBSERVED } from './lint.ts';

const PLAIN_SERVICE = SERVICES.trim({
  metadata: { name: 'plain', namespace: 'default', uid: '', resourceVersion: '', creationTimestamp: '' },
  spec: { type: 'LoadBalancer' },
});

/** What a new Service with no annotations would be built on. */
export interface Footing {
  readonly backends: readonly Instance[];
  readonly subnetsFor: (scheme: Scheme) => { subnets: Subnet[]; whyNone: string };
  readonly nodeGroups: readonly SecurityGroup[];
  readonly groupNotices: readonly Finding[];
}

export async function readFooting(
  ctx: Context,
  site: Cloud,
  options: BalancerOptions,
  fleet: Fleet,
): Promise<Footing> {
  const { inventory } = site;
  const [groups, subnets, routeTables] = await Promise.all([
    inventory.groups.listing.read(ctx, CACHED),
    inventory.subnets.read(ctx, CACHED),
    inventory.routeTables.read(ctx, CACHED),
  ]);
  const observed = { ...NOTHING_OBSERVED, groups, subnets, routeTables, fleet };
  const inputs = { site, options, service: PLAIN_SERVICE, observed };
  const backends = desireBackends(openDraft(inputs, [])).instances;
  const draft = openDraft(inputs, []);
  return {
    backends,
    subnetsFor: (scheme) => ({
      subnets: discoverSubnets(draft, scheme),
      whyNone: noSubnetError(draft, scheme).message,
    }),
    nodeGroups: chooseNodeGroups(draft, backends, () => false),
    groupNotices: draft.findings.notices,
  };
}
