// What each write does to the cloud. The cache and dry runs both take it from here.
import { unique, without } from '../../base/lists.ts';
import type { Action, GroupAction } from '../model/actions.ts';
import type { SecurityGroup } from '../model/resources.ts';
import { ruleKey } from '../model/rules.ts';
import { withTags } from '../model/tags.ts';
import { recordClassicEffects } from './classic-effects.ts';
import { recordNetworkEffects } from './network-effects.ts';
import type { Outcome, Stores } from './stores.ts';

/** Records a write that has succeeded. */
export function recordEffects(stores: Stores, action: Action, outcome: Outcome): void {
  if (action.kind === 'create-group' || 'groupId' in action) recordGroupEffects(stores, action, outcome);
  else if ('name' in action) recordClassicEffects(stores, action, outcome);
  else recordNetworkEffects(stores, action, outcome);
}

function recordGroupEffects({ groups }: Stores, action: GroupAction, { id = '' }: Outcome): void {
  if (action.kind === 'create-group') {
    const { name, description, tags } = action;
    groups.record(id, (seen) => withTags(seen ?? { id, name, description, rules: [], tags }, tags));
    return;
  }
  const edit = (change: (seen: SecurityGroup) => Partial<SecurityGroup>): void =>
    groups.record(action.groupId, (seen) => seen && { ...seen, ...change(seen) });
  switch (action.kind) {
    case 'tag-group':
      groups.record(
        action.groupId,
        (seen) => seen && withTags(seen, action.change.set, action.change.remove),
        ({ tags }) => tags,
      );
      return;
    case 'authorize':
      edit(({ rules }) => ({ rules: unique([...rules, ...action.rules], ruleKey) }));
      return;
    case 'revoke':
      edit(({ rules }) => ({ rules: without(rules, action.rules, ruleKey) }));
      return;
    case 'delete-group':
      groups.record(action.groupId, () => undefined);
  }
}
