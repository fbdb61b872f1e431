import type { Action } from '../model/actions.ts';
import type { CloudSnapshot } from '../model/snapshot.ts';
import { recordEffects } from './effects.ts';
import type { ItemOf, Outcome, Store, Stores } from './stores.ts';

/**
 * The snapshot as it would be after the action, for dry runs. What the action creates has the symbol
 * `<name>` for its ID, ARN and DNS name. Only the maps that change are copied.
 */
export function project<Snapshot extends CloudSnapshot>(snapshot: Snapshot, action: Action): Snapshot {
  const copies: Partial<Record<keyof CloudSnapshot, unknown>> = {};
  const storeOf = <Kind extends keyof CloudSnapshot>(kind: Kind): Store<ItemOf<Kind>> => {
    const items = (snapshot[kind] ?? new Map()) as ReadonlyMap<string, ItemOf<Kind>>;
    let copy: Map<string, ItemOf<Kind>> | undefined;
    return {
      items,
      record(id, effect) {
        if (!snapshot[kind]) return;
        copies[kind] = copy ??= new Map(items);
        const item = effect(copy.get(id));
        if (item === undefined) copy.delete(id);
        else copy.set(id, item);
      },
    };
  };
  const stores: Stores = {
    groups: storeOf('groups'),
    balancers: storeOf('balancers'),
    networkBalancers: storeOf('networkBalancers'),
    targetGroups: storeOf('targetGroups'),
    attributes: storeOf('attributes'),
    networkAttributes: storeOf('networkAttributes'),
    listeners: storeOf('listeners'),
    targets: storeOf('targets'),
    addresses: storeOf('addresses'),
    publicIps: storeOf('publicIps'),
  };
  recordEffects(stores, action, { ...symbolsOf(action), publicIp: likelyAddress(snapshot, action) });
  return { ...snapshot, ...copies };
}

function symbolsOf(action: Action): Outcome {
  if (action.kind === 'create-group') return { id: `<${action.name}>` };
  if (action.kind === 'put-network-listener')
    return { id: `<${action.balancer.name}:${action.listener.port}>` };
  return 'spec' in action ? { id: `<${action.spec.name}>`, dnsName: `<${action.spec.name}>` } : {};
}

function likelyAddress({ publicIps }: CloudSnapshot, action: Action): string | undefined {
  const choice = 'publicIp' in action ? action.publicIp : undefined;
  if (!choice || 'address' in choice) return choice?.address;
  return [...(publicIps?.values() ?? [])].find(({ pool, inUse }) => pool === choice.pool && !inUse)?.address;
}
