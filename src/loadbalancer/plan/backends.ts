import { without } from '../../base/lists.ts';
import type { AnyBalancer, Handle } from '../../cloud/model/network-balancers.ts';
import type { Balancer } from '../../cloud/model/resources.ts';
import { type Backends, registeredIdsOf } from '../desired/backends.ts';
import type { PlanContext } from '../desired/context.ts';
import { withinTargetQuota } from '../desired/target-quota.ts';
import { type Action, handleOf, type Step } from './steps.ts';

interface Registry {
  readonly registeredIds: readonly string[];
  /** Whether an earlier step of the same plan makes it. */
  readonly isNew: boolean;
  readonly write: (kind: 'register' | 'deregister', instanceIds: readonly string[]) => Action;
}

/** Backends follow the Nodes whatever else is wrong, but old ones go only once their successors are in. */
function planBackends({ instances, undecidedIds }: Backends, registry: Registry): Step[] {
  const { registeredIds, isNew, write } = registry;
  const wantedIds = [...instances.map(({ id }) => id), ...(isNew ? undecidedIds : [])];
  const joining = without(wantedIds, registeredIds);
  const leaving = without(registeredIds, wantedIds).filter((id) => !undecidedIds.has(id));
  const steps: Step[] = [];
  if (joining.length > 0) {
    steps.push({ role: isNew ? 'path' : 'always', action: write('register', joining) });
  }
  if (leaving.length > 0) {
    steps.push({
      role: joining.length > 0 ? 'path' : 'always',
      action: write('deregister', leaving),
    });
  }
  return steps;
}

export function planClassicBackends(backends: Backends, name: string, live: Balancer | undefined): Step[] {
  return planBackends(backends, {
    registeredIds: live?.instanceIds ?? [],
    isNew: !live,
    write: (kind, instanceIds) => ({ kind, name, instanceIds }),
  });
}

/** `isIdle` says that no listener uses the group yet, and none may until it is filled. */
export function planTargets(
  backends: Backends,
  group: Handle,
  registeredIds: readonly string[] | undefined,
  isIdle: boolean,
): Step[] {
  if (!registeredIds) return [];
  // Unlike a classic balancer, an NLB takes running instances only.
  const registered = new Set(registeredIds);
  const instances = backends.instances.filter(({ id, state }) => state === 'running' || registered.has(id));
  return planBackends(
    { ...backends, instances },
    {
      registeredIds,
      isNew: isIdle,
      write: (kind, instanceIds) => ({ kind: `${kind}-targets`, group: handleOf(group), instanceIds }),
    },
  );
}

export function planBackendsOf(context: PlanContext, live: AnyBalancer, backends: Backends): Step[] {
  if (live.kind === 'classic') return planClassicBackends(backends, live.name, live);
  const { owned, listeners, targets } = context.observed;
  const inUse = owned.targetGroups.filter(
    ({ arn, balancerArns }) =>
      listeners.get(live.arn)?.some(({ targetGroupArn }) => targetGroupArn === arn) ??
      balancerArns.includes(live.arn),
  );
  const fitting = withinTargetQuota(context, backends, Math.max(1, inUse.length), registeredIdsOf(context));
  const steps = inUse.flatMap((group) => planTargets(fitting, group, targets.get(group.arn), false));
  return makingRoomFirst(fitting, steps);
}

/** At its quota a balancer must drop targets before it can take others. */
export function makingRoomFirst({ isCapped }: Backends, steps: readonly Step[]): Step[] {
  const makesRoom = steps.filter(({ action }) => isCapped && action.kind === 'deregister-targets');
  return [...makesRoom, ...without(steps, makesRoom)];
}
