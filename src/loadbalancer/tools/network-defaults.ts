import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { CACHED } from '../../cloud/inventory/list-cache.ts';
import type { Instance, Scheme, SecurityGroup, Subnet } from '../../cloud/model/resources.ts';
import { SERVICES } from '../../kube/objects.ts';
import { createPlanContext } from '../kinds.ts';
import { unlessOff } from '../observe/capabilities.ts';
import { type BalancerOptions, type NodeSet, NOTHING_OBSERVED } from '../observe/inputs.ts';
import { desireBackends } from '../plan/backends.ts';
import { discoverSubnets, whyNoSubnet } from '../plan/subnets.ts';
import { chooseNodeGroups } from '../security-groups/node-groups.ts';
import { collect, type Diagnostic } from '../spec/diagnostics.ts';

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
  const context = collect(
    createPlanContext({ intent: 'ensure', cloud, options, service: PLAIN_SERVICE, observed }),
  ).value;
  const backends = collect(desireBackends(context)).value;
  const { value: nodeGroups, diagnostics: groupNotices } = collect(
    chooseNodeGroups(context, backends, () => false),
  );
  const subnetsFor: NetworkDefaults['subnetsFor'] = (scheme) => ({
    subnets: discoverSubnets(context, scheme),
    whyNone: whyNoSubnet(context, scheme),
  });
  return { backends: backends.instances, subnetsFor, nodeGroups, groupNotices };
}
