import { without } from '../../base/lists.ts';
import type { NetworkBalancer, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { Balancer, SecurityGroup } from '../../cloud/model/resources.ts';
import { ruleKey } from '../../cloud/model/rules.ts';
import type { CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { withTags } from '../../cloud/model/tags.ts';
import { symbolFor } from '../desired/symbols.ts';
import type { Action } from '../plan/steps.ts';

/**
 * The estate as it would be after some steps, in the respects that the plans of shared groups and the
 * collector look at. A new group's ID stays a symbol.
 */
export class Forecast {
  readonly balancers: Map<string, Balancer>;
  readonly networkBalancers: Map<string, NetworkBalancer>;
  readonly targetGroups: Map<string, TargetGroup>;
  readonly groups: Map<string, SecurityGroup>;

  constructor(snapshot: CloudSnapshot) {
    this.balancers = new Map(snapshot.balancers);
    this.networkBalancers = new Map(snapshot.networkBalancers);
    this.targetGroups = new Map(snapshot.targetGroups);
    this.groups = new Map(snapshot.groups);
  }

  take(action: Action): void {
    const { balancers, networkBalancers, targetGroups, groups } = this;
    switch (action.kind) {
      case 'create-group': {
        const { name, description, tags } = action;
        groups.set(symbolFor(name), { id: symbolFor(name), name, description, tags, rules: [] });
        break;
      }
      case 'tag-group':
        edit(groups, action.groupId, (group) => withTags(group, action.change.set, action.change.remove));
        break;
      case 'authorize':
        edit(groups, action.groupId, (group) => ({
          ...group,
          rules: [...group.rules, ...action.rules],
        }));
        break;
      case 'revoke':
        edit(groups, action.groupId, (group) => ({
          ...group,
          rules: without(group.rules, action.rules, ruleKey),
        }));
        break;
      case 'delete-group':
        groups.delete(action.groupId);
        break;
      case 'tag-balancer':
        edit(balancers, action.name, (live) => withTags(live, action.change.set, action.change.remove));
        break;
      case 'set-groups':
        edit(balancers, action.name, (live) => ({ ...live, groupIds: action.groupIds }));
        break;
      case 'delete-balancer':
        balancers.delete(action.name);
        break;
      case 'tag-network-balancer':
        edit(networkBalancers, action.balancer.name, (live) =>
          withTags(live, action.change.set, action.change.remove),
        );
        break;
      case 'set-network-groups':
        edit(networkBalancers, action.balancer.name, (live) => ({
          ...live,
          groupIds: action.groupIds,
        }));
        break;
      case 'delete-network-balancer':
        networkBalancers.delete(action.balancer.name);
        break;
      case 'tag-target-group':
        edit(targetGroups, action.group.name, (group) =>
          withTags(group, action.change.set, action.change.remove),
        );
        break;
      case 'delete-target-group':
        targetGroups.delete(action.group.name);
        break;
      default:
      // No other write bears on what is shared or collected.
    }
  }
}

function edit<T>(resources: Map<string, T>, id: string, change: (resource: T) => T): void {
  const resource = resources.get(id);
  if (resource) resources.set(id, change(resource));
}
