import { unique } from '../../base/lists.ts';
import type { AnyBalancer, Handle, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { Rule, SecurityGroup, TagChange } from '../../cloud/model/resources.ts';
import type { Action, Step } from './steps.ts';

// The steps that the plans of Services, of shared groups and of the garbage collector have in common.

export type Tagged = AnyBalancer | TargetGroup | SecurityGroup;

/** Stands for the ID of something that an earlier step creates under this name. */
export function symbolFor(name: string): string {
  return `<${name}>`;
}

export function handleOf({ name, arn }: Handle): Handle {
  return { name, arn };
}

export function storeState(entries: readonly string[]): Step {
  return {
    role: 'path',
    action: { kind: 'store-state', entries: unique(entries).sort() },
    bookkeeping: true,
  };
}

export function deleteGroup({ id }: SecurityGroup): Step {
  return { role: 'cleanup', action: { kind: 'delete-group', groupId: id } };
}

export function deleteTargetGroup(group: TargetGroup): Step {
  return { role: 'cleanup', action: { kind: 'delete-target-group', group: handleOf(group) } };
}

export function deleteBalancer(live: AnyBalancer): Step {
  const action: Action =
    'arn' in live
      ? { kind: 'delete-network-balancer', balancer: handleOf(live) }
      : { kind: 'delete-balancer', name: live.name };
  const hint =
    'If it has deletion protection, turn that off, or set outrigger.ccm/deletion-policy to retain.';
  return { role: 'path', action, disruptive: true, hint };
}

export function changeRules(kind: 'authorize' | 'revoke', groupId: string, rules: readonly Rule[]): Step[] {
  return rules.length > 0 ? [{ role: 'path', action: { kind, groupId, rules } }] : [];
}

export function changeOwnTags(resource: Tagged, change: TagChange): Step[] {
  return isEmpty(change) ? [] : [{ role: 'path', action: retag(resource, change), bookkeeping: true }];
}

export function addOwnTags(resource: Tagged, tags: Iterable<readonly [string, string]>): Step[] {
  const set = new Map([...tags].filter(([key, value]) => resource.tags.get(key) !== value));
  return changeOwnTags(resource, { set, remove: [] });
}

export function isEmpty({ set, remove }: TagChange): boolean {
  return set.size + remove.length === 0;
}

export function retag(resource: Tagged, change: TagChange): Action {
  if ('rules' in resource) return { kind: 'tag-group', groupId: resource.id, change };
  if ('balancerArns' in resource) return { kind: 'tag-target-group', group: handleOf(resource), change };
  return 'arn' in resource
    ? { kind: 'tag-network-balancer', balancer: handleOf(resource), change }
    : { kind: 'tag-balancer', name: resource.name, change };
}

/** Makes each step depend on the one before. */
export function inSequence(steps: readonly Step[]): Step[] {
  return steps.map((step, index) => ({
    ...step,
    dependsOn: steps.slice(0, index).map(({ action }) => action),
  }));
}
