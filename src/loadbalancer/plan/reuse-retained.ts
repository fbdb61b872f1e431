import type { PlanContext } from '../desired/context.ts';
import { isAnnounced } from '../desired/ingress.ts';
import { isAboutBackends, type Step } from './steps.ts';

/**
 * An empty balancer that the Service has yet to announce, such as a retained one, may still have another
 * Service's rules and listeners. It gets its backends last, and only if all else that traffic depends on is done.
 */
export function registeringLast(context: PlanContext, steps: readonly Step[]): readonly Step[] {
  const { serving, observed } = context;
  const isEmpty =
    serving.every((live) => live.kind !== 'classic' || live.instanceIds.length === 0) &&
    observed.owned.targetGroups.every(({ arn }) => observed.targets.get(arn)?.length === 0);
  if (serving.length === 0 || !isEmpty || isAnnounced(context)) return steps;
  return [
    ...steps.filter((step) => !isAboutBackends(step) && step.role !== 'cleanup'),
    ...steps.filter(isAboutBackends).map((step): Step => ({ ...step, role: 'path' })),
    ...steps.filter(({ role }) => role === 'cleanup'),
  ];
}
