import { isDeleted, phaseOf, PREPARING } from '../api/machines.ts';
import { MACHINE_FINALIZER } from '../api/types.ts';
import { planLaunch } from './launch-plan.ts';
import { waiting, type AfterLaunch, type BeforeLaunch, type MachinePlan } from './machine-inputs.ts';
import { planRemoval } from './removal-plan.ts';
import { planRunning } from './running-plan.ts';

/** The next steps of a Machine, and its status. The controller and `plan` both go by this. It is pure. */
export function planMachine(inputs: BeforeLaunch | AfterLaunch): MachinePlan {
  const { machine } = inputs;
  if (!isDeleted(machine) && !machine.metadata.finalizers.includes(MACHINE_FINALIZER))
    return waiting(phaseOf(machine), PREPARING, 'The Machine is being set up.', [{ kind: 'add-finalizer' }]);
  if (!('instanceId' in inputs)) return planLaunch(inputs);
  return isDeleted(machine) ? planRemoval(inputs) : planRunning(inputs);
}
