import { unique, without } from '../../base/lists.ts';
import type { ClassicAction } from '../model/actions.ts';
import { INITIAL_ATTRIBUTES, PROXY_POLICY } from '../model/defaults.ts';
import type { Balancer, BalancerSpec } from '../model/resources.ts';
import { withTags } from '../model/tags.ts';
import type { GuardedPart, Outcome, Stores } from './stores.ts';

type Edit = Exclude<
  ClassicAction,
  { kind: 'create-balancer' | 'delete-balancer' | 'set-attributes' | 'set-public-ip' }
>;

const GUARDED: Partial<Record<Edit['kind'], GuardedPart<Balancer>>> = {
  'tag-balancer': ({ tags }) => tags,
  'set-groups': ({ groupIds }) => new Set(groupIds),
  'remove-listeners': ({ listeners }) => new Set(listeners),
  'detach-subnet': ({ subnetIds }) => new Set(subnetIds),
};

export function recordClassicEffects(stores: Stores, action: ClassicAction, outcome: Outcome): void {
  const { balancers, attributes } = stores;
  const { name } = action;
  const dnsName = outcome.dnsName ?? balancers.items.get(name)?.dnsName ?? '';
  switch (action.kind) {
    case 'create-balancer': {
      const created = newBalancer(action.spec, dnsName, outcome.vpcId);
      balancers.record(name, (seen) => (seen?.dnsName === dnsName ? withTags(seen, created.tags) : created));
      attributes.record(dnsName, (seen) => seen ?? INITIAL_ATTRIBUTES);
      if (outcome.publicIp !== undefined) recordAddress(stores, name, outcome.publicIp);
      return;
    }
    case 'delete-balancer':
      balancers.record(name, (seen) => (seen?.dnsName === dnsName && !seen.isDeleting ? undefined : seen));
      return;
    case 'set-attributes':
      attributes.record(dnsName, (seen) => seen && { ...seen, ...action.attributes });
      return;
    case 'set-public-ip': {
      const left = stores.addresses.items.get(name)?.publicIp;
      if (left !== undefined) stores.publicIps.record(left, (ip) => ip && { ...ip, inUse: false });
      recordAddress(stores, name, outcome.publicIp);
      return;
    }
    default:
      balancers.record(name, (seen) => seen && { ...seen, ...changedBy(action, seen) }, GUARDED[action.kind]);
  }
}

function newBalancer(spec: BalancerSpec, dnsName: string, vpcId: string | undefined): Balancer {
  return {
    ...spec,
    kind: 'classic',
    dnsName,
    vpcId: spec.subnetIds.length > 0 ? vpcId : undefined,
    instanceIds: [],
    policyNames: [],
    stickinessPolicyNames: [],
    listenerPolicies: new Map(),
    backendPolicies: new Map(),
  };
}

/** Without `publicIp` the cloud picks an address, which we learn only from a later read. */
function recordAddress({ addresses, publicIps }: Stores, name: string, publicIp: string | undefined): void {
  const left = addresses.items.get(name)?.publicIp;
  addresses.record(
    name,
    (seen) => (seen?.publicIp === left ? { ...seen, publicIp } : seen),
    (address) => address.publicIp,
  );
  if (publicIp !== undefined) publicIps.record(publicIp, (ip) => ip && { ...ip, inUse: true });
}

function changedBy(action: Edit, seen: Balancer): Partial<Balancer> {
  switch (action.kind) {
    case 'tag-balancer':
      return withTags(seen, action.change.set, action.change.remove);
    case 'set-groups':
      return { groupIds: action.groupIds };
    case 'attach-subnet':
      return {
        subnetIds: unique([...seen.subnetIds, action.subnetId]),
        zones: unique([...seen.zones, action.zone]),
      };
    case 'detach-subnet':
      return {
        subnetIds: without(seen.subnetIds, [action.subnetId]),
        zones: without(seen.zones, [action.zone]),
      };
    case 'add-listeners':
      return {
        listeners: [...without(seen.listeners, action.listeners, ({ port }) => port), ...action.listeners],
      };
    case 'remove-listeners':
      return {
        listeners: seen.listeners.filter(({ port }) => !action.ports.includes(port)),
        listenerPolicies: new Map(
          [...seen.listenerPolicies].filter(([port]) => !action.ports.includes(port)),
        ),
      };
    case 'set-certificate':
      return {
        listeners: seen.listeners.map((listener) =>
          listener.port === action.port ? { ...listener, certificate: action.certificate } : listener,
        ),
      };
    case 'create-policy':
      return { policyNames: unique([...seen.policyNames, action.policy.name]) };
    case 'set-listener-policies':
      return { listenerPolicies: new Map(seen.listenerPolicies).set(action.port, action.policyNames) };
    case 'set-backend-policies':
      return {
        listenerPolicies: withoutProxyPolicy(seen, action.port),
        backendPolicies: new Map(seen.backendPolicies).set(action.port, action.policyNames),
      };
    case 'set-health-check':
      return { healthCheck: action.healthCheck };
    case 'register':
      return { instanceIds: unique([...seen.instanceIds, ...action.instanceIds]) };
    case 'deregister':
      return { instanceIds: without(seen.instanceIds, action.instanceIds) };
  }
}

/** Outscale may report a backend port's policies on its listeners instead. */
function withoutProxyPolicy(seen: Balancer, port: number): Balancer['listenerPolicies'] {
  const policies = new Map(seen.listenerPolicies);
  for (const listener of seen.listeners.filter(({ backendPort }) => backendPort === port))
    policies.set(listener.port, without(policies.get(listener.port) ?? [], [PROXY_POLICY.name]));
  return policies;
}
