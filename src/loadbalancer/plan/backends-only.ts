import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Backends } from '../desired/backends.ts';
import type { PlanContext } from '../desired/context.ts';
import { type Groups, groupsAsAttached } from '../desired/groups.ts';
import { isAnnounced } from '../desired/ingress.ts';
import { markedRules, needsAsMarked } from '../desired/network-rules.ts';
import { probedPort } from '../desired/probe.ts';
import { type Needs, needsFromGroup } from '../desired/rules.ts';
import { planBackendsOf } from './backends.ts';
import { planOpening } from './opening.ts';
import type { Changes } from './steps.ts';

/** The balancers stay as they are, while their backends still follow the Nodes. */
export function planBackendsOnly(context: PlanContext, backends: Backends): Changes {
  // One that was never announced may be a namesake's, and more exposed than this Service wants.
  const serving = isAnnounced(context) || context.observed.failures.length > 0 ? context.serving : [];
  const [first] = serving;
  const groups = groupsAsAttached(context);
  const needs: Needs = first ? needsAsItIs(context, first, groups, backends) : new Map();
  return {
    steps: [
      ...planOpening(context, needs),
      ...serving.flatMap((live) => planBackendsOf(context, live, backends)),
    ],
    ruleClaims: { needs, groupIds: groups.attachedIds, balancerNames: [] },
  };
}

function needsAsItIs(
  context: PlanContext,
  live: AnyBalancer,
  groups: Groups,
  { instances }: Backends,
): Needs {
  if (live.kind === 'classic') {
    const nodePorts = live.listeners.map(({ backendPort }) => backendPort);
    return needsFromGroup(context, groups, instances, nodePorts, probedPort(live.healthCheck));
  }
  const isByClient = live.groupIds.length === 0 || markedRules(context, live.name).length > 0;
  return isByClient
    ? needsAsMarked(context, live.name, instances)
    : needsFromGroup(context, groups, instances, [], undefined);
}
