import { unique, without } from '../../base/lists.ts';
import type { NetworkAction } from '../model/actions.ts';
import { INITIAL_BALANCER_ATTRIBUTES, INITIAL_TARGET_ATTRIBUTES } from '../model/defaults.ts';
import { type Handle, type NetworkBalancer, placed, type TargetGroup } from '../model/network-balancers.ts';
import { withTags } from '../model/tags.ts';
import type { Outcome, Stores } from './stores.ts';

export function recordNetworkEffects(stores: Stores, action: NetworkAction, outcome: Outcome): void {
  const { id: arn = '', dnsName = '' } = outcome;
  if ('balancer' in action) return recordOnBalancer(stores, action, outcome);
  if ('group' in action) return recordOnTargetGroup(stores, action);

  const { name, tags } = action.spec;
  if (action.kind === 'create-network-balancer') {
    stores.networkBalancers.record(name, (seen) =>
      seen?.arn === arn ? withTags(seen, tags) : { ...action.spec, kind: 'network', arn, dnsName },
    );
    stores.listeners.record(arn, (seen) => seen ?? []);
    stores.networkAttributes.record(arn, (seen) => seen ?? INITIAL_BALANCER_ATTRIBUTES);
  } else {
    stores.targetGroups.record(name, (seen) =>
      seen?.arn === arn ? withTags(seen, tags) : { ...action.spec, arn, balancerArns: [] },
    );
    stores.targets.record(arn, (seen) => seen ?? []);
    stores.networkAttributes.record(arn, (seen) => seen ?? INITIAL_TARGET_ATTRIBUTES);
  }
}

function recordOnBalancer(
  { networkBalancers, networkAttributes, listeners }: Stores,
  action: Extract<NetworkAction, { balancer: Handle }>,
  { id = '' }: Outcome,
): void {
  const { name, arn } = action.balancer;
  const edit = (change: (seen: NetworkBalancer) => Partial<NetworkBalancer>): void =>
    networkBalancers.record(name, (seen) => seen && { ...seen, ...change(seen) });
  switch (action.kind) {
    case 'delete-network-balancer':
      return networkBalancers.record(name, (seen) => (seen?.arn === arn ? undefined : seen));
    case 'tag-network-balancer':
      return edit((seen) => withTags(seen, action.change.set, action.change.remove));
    case 'set-network-groups':
      return edit(() => ({ groupIds: action.groupIds }));
    case 'set-subnets':
      return edit(() => placed(action.mappings));
    case 'set-dual-stack':
      return edit(() => ({ dualStack: action.dualStack }));
    case 'set-network-attributes':
      return networkAttributes.record(arn, (seen) => seen && new Map([...seen, ...action.attributes]));
    case 'put-network-listener': {
      const put = { ...action.listener, arn: action.listenerArn ?? id };
      return listeners.record(arn, (seen) => seen && [...seen.filter(({ port }) => port !== put.port), put]);
    }
    case 'remove-network-listener':
      return listeners.record(arn, (seen) => seen?.filter((each) => each.arn !== action.listenerArn));
  }
}

function recordOnTargetGroup(
  { targetGroups, networkAttributes, targets }: Stores,
  action: Extract<NetworkAction, { group: Handle }>,
): void {
  const { name, arn } = action.group;
  const edit = (change: (seen: TargetGroup) => Partial<TargetGroup>): void =>
    targetGroups.record(name, (seen) => seen && { ...seen, ...change(seen) });
  switch (action.kind) {
    case 'delete-target-group':
      return targetGroups.record(name, (seen) => (seen?.arn === arn ? undefined : seen));
    case 'tag-target-group':
      return edit((seen) => withTags(seen, action.change.set, action.change.remove));
    case 'set-target-health-check':
      return edit(() => ({ healthCheck: action.healthCheck }));
    case 'set-target-attributes':
      return networkAttributes.record(arn, (seen) => seen && new Map([...seen, ...action.attributes]));
    case 'register-targets':
      return targets.record(arn, (seen) => seen && unique([...seen, ...action.instanceIds]));
    case 'deregister-targets':
      return targets.record(arn, (seen) => seen && without(seen, action.instanceIds));
  }
}
