import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { CACHED } from '../../cloud/inventory/list-cache.ts';
import type { Instance, Scheme, SecurityGroup, Subnet } from '../../cloud/model/resources.ts';
import { SERVICES } from '../../kube/objects.ts';
import { unlessOff } from '../capabilities.ts';
import { desireBackends } from '../desired/backends.ts';
import { createPlanContext } from '../desired/context.ts';
import { chooseNodeGroups } from '../desired/node-groups.ts';
import { discoverSubnets, noSubnetError } from '../desired/subnets.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { BalancerOptions, NodeSet } from '../inputs.ts';
import { NOTHING_OBSERVED } from './lint.ts';

const PLAIN_SERVICE = SERVICES.trim({
  metadata: { name: 'plain', namespace: 'default', uid: '', resourceVersion: '', creationTimestamp: '' },
  spec: { type: 'LoadBalancer' },
});

/** What a new Service with no annotations would be built on. */
export interface NetworkDefaults {
  readonly backends: readonly Instance[];
  readonly subnetsFor: (scheme: Scheme) => { subnets: Subnet[]; whyNone: string };
  readonly nodeGroups: readonly SecurityGroup[];
  readonly groupNotices: readonly Diagnostic[];
}

export async function readNetworkDefaults(
  ctx: Context,
  cloud: Cloud,
  options: BalancerOptions,
  nodeSet: NodeSet,
): Promise<NetworkDefaults> {
  const { inventory } = cloud;
  const [groups, subnets, routeTables] = await Promise.all([
    inventory.groups.listing.read(ctx, CACHED),
    inventory.subnets.read(ctx, CACHED),
    unlessOff(inventory.routeTables.read(ctx, CACHED)),
  ]);
  const observed = {
    ...NOTHING_OBSERVED,
    groups,
    subnets,
    routeTables,
    nodeSet,
    capabilities: inventory.capabilities(),
  };
  const inputs = { cloud, options, service: PLAIN_SERVICE, observed };
  const backends = desireBackends(createPlanContext(inputs, [])).instances;
  const context = createPlanContext(inputs, []);
  return {
    backends,
    subnetsFor: (scheme) => ({
      subnets: discoverSubnets(context, scheme),
      whyNone: noSubnetError(context, scheme).message,
    }),
    nodeGroups: chooseNodeGroups(context, backends, () => false),
    groupNotices: context.diagnostics.notices,
  };
}
