import { modeOf, readyConditionOf } from '../../spec/mode.ts';
import type { Path } from './path.ts';

/** The remedy for something that the controller sets up. `isPlanned` says that its plan puts it right. */
export function repairOf({ context, plan }: Path, isPlanned: boolean, byHand: string): string {
  const refusal = plan.problems.find(({ severity }) => severity === 'refusal');
  const pause = context.options.paused ? '--pause-load-balancers' : 'the annotation outrigger.ccm/paused';
  if (modeOf(context.service, context.cloud.profile.balancing) === 'delete')
    return `Only the pause keeps the balancer: without ${pause}, the controller releases it and repairs nothing.`;
  if (!isPlanned) return refusal ? `The controller is held up. ${refusal.message}` : byHand;
  if (context.intent === 'pause') return `Remove ${pause}, and the controller repairs this.`;
  // Only the controller learns that the cloud refuses a write.
  const ready = readyConditionOf(context.service);
  if (ready?.message && ready.status !== 'True')
    return `The controller has yet to repair this, and says: ${ready.message}`;
  return 'The controller should repair this by its next sweep: check that it runs. outrigger plan shows the steps.';
}

/** The same, for a setting of the balancer, which any whole plan puts right. */
export function repairOfSetting(path: Path): string {
  return repairOf(path, !path.plan.backendsOnly, 'Run outrigger plan to see what holds the controller up.');
}
