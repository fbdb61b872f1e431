import { unique, without } from '../../base/lists.ts';
import type { NetworkAction } from '../model/actions.ts';
import { INITIAL_BALANCER_ATTRIBUTES, initialTargetAttributes } from '../model/defaults.ts';
import {
  type Handle,
  type NetworkBalancer,
  type NetworkListener,
  placed,
  type TargetGroup,
} from '../model/network-balancers.ts';
import { withTags } from '../model/tags.ts';
import type { GuardedPart, Outcome, Stores } from './stores.ts';

export function recordNetworkEffects(stores: Stores, action: NetworkAction, outcome: Outcome): void {
  if ('balancer' in action) recordOnBalancer(stores, action, outcome);
  else if ('group' in action) recordOnTargetGroup(stores, action);
  else recordCreation(stores, action, outcome);
}

function recordCreation(
  stores: Stores,
  action: Extract<NetworkAction, { spec: unknown }>,
  { id: arn = '', dnsName = '', isProvisioning }: Outcome,
): void {
  const { name, tags } = action.spec;
  if (action.kind === 'create-network-balancer') {
    stores.networkBalancers.record(name, (seen) =>
      seen?.arn === arn
        ? withTags(seen, tags)
        : { ...action.spec, kind: 'network', arn, dnsName, isProvisioning },
    );
    stores.listeners.record(arn, (seen) => seen ?? []);
    stores.networkAttributes.record(arn, (seen) => seen ?? INITIAL_BALANCER_ATTRIBUTES);
  } else {
    stores.targetGroups.record(name, (seen) =>
      seen?.arn === arn ? withTags(seen, tags) : { ...action.spec, arn, balancerArns: [] },
    );
    stores.targets.record(arn, (seen) => seen ?? []);
    stores.networkAttributes.record(arn, (seen) => seen ?? initialTargetAttributes(action.spec.protocol));
  }
}

function recordOnBalancer(
  { networkBalancers, networkAttributes, listeners }: Stores,
  action: Extract<NetworkAction, { balancer: Handle }>,
  { id = '' }: Outcome,
): void {
  const { name, arn } = action.balancer;
  const edit = (
    change: (seen: NetworkBalancer) => Partial<NetworkBalancer>,
    guarded?: GuardedPart<NetworkBalancer>,
  ): void => networkBalancers.record(name, (seen) => seen && { ...seen, ...change(seen) }, guarded);
  switch (action.kind) {
    case 'delete-network-balancer':
      networkBalancers.record(name, (seen) => (seen?.arn === arn ? undefined : seen));
      return;
    case 'tag-network-balancer':
      edit(
        (seen) => withTags(seen, action.change.set, action.change.remove),
        ({ tags }) => tags,
      );
      return;
    case 'set-network-groups':
      edit(
        () => ({ groupIds: action.groupIds }),
        ({ groupIds }) => new Set(groupIds),
      );
      return;
    case 'set-subnets':
      edit(() => placed(action.mappings));
      return;
    case 'set-dual-stack':
      edit(() => ({ dualStack: action.dualStack }));
      return;
    case 'set-network-attributes':
      networkAttributes.record(arn, (seen) => seen && new Map([...seen, ...action.attributes]));
      return;
    case 'put-network-listener': {
      const put = { ...action.listener, arn: action.listenerArn ?? id };
      listeners.record(arn, (seen) => {
        const old = seen?.find(({ port }) => port === put.port);
        const moreCertificates =
          put.protocol === 'TLS' && old?.protocol === 'TLS' ? old.moreCertificates : [];
        return seen && [...seen.filter((each) => each !== old), { ...put, moreCertificates }];
      });
      return;
    }
    case 'add-listener-certificate':
    case 'remove-listener-certificate': {
      const { port, certificate } = action;
      const added = action.kind === 'add-listener-certificate' ? [certificate] : [];
      const changed = (listener: NetworkListener): NetworkListener => ({
        ...listener,
        moreCertificates: [...without(listener.moreCertificates ?? [], [certificate]), ...added],
      });
      listeners.record(arn, (seen) => seen?.map((each) => (each.port === port ? changed(each) : each)));
      return;
    }
    case 'remove-network-listener':
      listeners.record(arn, (seen) => seen?.filter((each) => each.arn !== action.listenerArn));
  }
}

function recordOnTargetGroup(
  { targetGroups, networkAttributes, targets }: Stores,
  action: Extract<NetworkAction, { group: Handle }>,
): void {
  const { name, arn } = action.group;
  const edit = (
    change: (seen: TargetGroup) => Partial<TargetGroup>,
    guarded?: GuardedPart<TargetGroup>,
  ): void => targetGroups.record(name, (seen) => seen && { ...seen, ...change(seen) }, guarded);
  switch (action.kind) {
    case 'delete-target-group':
      targetGroups.record(name, (seen) => (seen?.arn === arn ? undefined : seen));
      return;
    case 'tag-target-group':
      edit(
        (seen) => withTags(seen, action.change.set, action.change.remove),
        ({ tags }) => tags,
      );
      return;
    case 'set-target-health-check':
      edit(() => ({ healthCheck: action.healthCheck }));
      return;
    case 'set-target-attributes':
      networkAttributes.record(arn, (seen) => seen && new Map([...seen, ...action.attributes]));
      return;
    case 'register-targets':
      targets.record(arn, (seen) => seen && unique([...seen, ...action.instanceIds]));
      return;
    case 'deregister-targets':
      targets.record(arn, (seen) => seen && without(seen, action.instanceIds));
  }
}
