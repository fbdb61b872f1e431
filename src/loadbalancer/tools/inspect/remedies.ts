import { readyConditionOf } from '../../spec/mode.ts';
import type { Path } from './path.ts';

/** The remedy for something that the controller sets up. `isPlanned` says that its plan puts it right. */
export function repairOf({ context, plan }: Path, isPlanned: boolean, byHand: string): string {
  const refusal = plan.problems.find(({ severity }) => severity === 'refusal');
  if (!isPlanned) return refusal ? `The controller is held up. ${refusal.message}` : byHand;
  if (context.intent === 'pause') {
    const pause = context.options.paused ? '--pause-load-balancers' : 'the annotation outrigger.ccm/paused';
    return `Remove ${pause}, and the controller repairs this.`;
  }
  // Only the controller learns that the cloud refuses a write.
  const ready = readyConditionOf(context.service);
  const isStuck = ready?.status === 'False' && ready.reason !== 'Paused';
  if (isStuck && ready.message) return `The controller has yet to repair this, and says: ${ready.message}`;
  return 'The controller should repair this by its next sweep: check that it runs. outrigger plan shows the steps.';
}

/** The same, for a setting of the balancer, which any whole plan puts right. */
export function repairOfSetting(path: Path): string {
  return repairOf(path, !path.plan.backendsOnly, 'Run outrigger plan to see what holds the controller up.');
}
