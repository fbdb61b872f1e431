import type { AnyBalancer } from '../../cloud/network-model.ts';
import type { Backends } from '../desired/backends.ts';
import type { Draft } from '../desired/draft.ts';
import { type Groups, groupsAsAttached } from '../desired/groups.ts';
import { isAnnounced } from '../desired/ingress.ts';
import { markedRules, needsAsMarked } from '../desired/network-rules.ts';
import { probedPort } from '../desired/probe.ts';
import { type Needs, needsFromGroup } from '../desired/rules.ts';
import { planBackendsOf } from './backends.ts';
import { planOpening } from './opening.ts';
import type { Course } from './steps.ts';

/** The balancers stay as they are, while their backends still follow the Nodes. */
export function planFrozen(draft: Draft, backends: Backends): Course {
  // One that was never announced may be a namesake's, and more exposed than this Service wants.
  const serving = isAnnounced(draft) || draft.observed.failures.length > 0 ? draft.serving : [];
  const [first] = serving;
  const groups = groupsAsAttached(draft);
  const needs: Needs = first ? needsAsItIs(draft, first, groups, backends) : new Map();
  return {
    steps: [
      ...planOpening(draft, needs),
      ...serving.flatMap((live) => planBackendsOf(draft, live, backends)),
    ],
    stake: { needs, groupIds: groups.attachedIds, balancerNames: [] },
  };
}

function needsAsItIs(draft: Draft, live: AnyBalancer, groups: Groups, { instances }: Backends): Needs {
  if (live.kind === 'classic') {
    const nodePorts = live.listeners.map(({ backendPort }) => backendPort);
    return needsFromGroup(draft, groups, instances, nodePorts, probedPort(live.healthCheck));
  }
  const isByClient = live.groupIds.length === 0 || markedRules(draft, live.name).length > 0;
  return isByClient
    ? needsAsMarked(draft, live.name, instances)
    : needsFromGroup(draft, groups, instances, [], undefined);
}
