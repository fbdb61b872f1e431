import { mention, without } from '../../base/lists.ts';
import type { Backends } from '../desired/backends.ts';
import type { Action, Step } from './steps.ts';

interface Registry {
  readonly resource: string;
  readonly registeredIds: readonly string[];
  /** Whether an earlier step of the same plan makes it. */
  readonly isNew: boolean;
  readonly write: (kind: 'register' | 'deregister', instanceIds: readonly string[]) => Action;
}

/** Backends follow the Nodes whatever else is wrong, but old ones go only once their successors are in. */
export function planBackends({ instances, undecidedIds }: Backends, registry: Registry): Step[] {
  const { resource, registeredIds, isNew, write } = registry;
  const wantedIds = instances.map(({ id }) => id);
  const joining = without(wantedIds, registeredIds);
  const leaving = without(registeredIds, wantedIds).filter((id) => !undecidedIds.has(id));
  const steps: Step[] = [];
  if (joining.length > 0) {
    const change = { resource, part: 'backend', after: mention(joining) };
    steps.push({ role: isNew ? 'path' : 'always', action: write('register', joining), change });
  }
  if (leaving.length > 0) {
    const change = { resource, part: 'backend', before: mention(leaving) };
    steps.push({
      role: joining.length > 0 ? 'path' : 'always',
      action: write('deregister', leaving),
      change,
    });
  }
  return steps;
}
