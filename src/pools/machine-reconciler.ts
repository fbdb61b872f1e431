import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { FRESH } from '../cloud/inventory/list-cache.ts';
import type { Outcome } from '../kube/work-queue.ts';
import { isConflict, isNotFound } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import { keyOf, type Condition } from '../kube/objects.ts';
import { WatchCache } from '../kube/watch-cache.ts';
import { isDeleted, openLaunchOf, phaseOf, readyConditionOf } from './api/machines.ts';
import { MACHINE_FINALIZER, type Machine } from './api/types.ts';
import { describeMachineStep, logLineOf } from './describe.ts';
import { MachineApplier } from './machine-applier.ts';
import { PoolObserver } from './observe/observer.ts';
import { credentialsOf, explain, poolOf } from './observe/scope.ts';
import { RUNNING, troubled, type MachinePlan, type MachineStep } from './plan/machine-inputs.ts';
import { planMachine } from './plan/machine-plan.ts';
import { StatusWriter } from './api/status-writer.ts';

export interface MachineContext {
  readonly machines: WatchCache<Machine>;
  readonly observer: PoolObserver;
  readonly applier: MachineApplier;
  readonly status: StatusWriter<Machine>;
  readonly events: EventRecorder;
}

/** After any other step there is more to do at once. */
const STEPS_THAT_WAIT: readonly MachineStep['kind'][] = [
  'evict-pod',
  'terminate-instance',
  'tag-instance',
  'link-public-ip',
];
const AGAIN: Outcome = { retryAfterMs: 0 };

/** Observes a Machine, plans, stores what must be stored first, applies, and reports. */
export class MachineReconciler {
  /** Attempts are opened one at a time, so that each sees the zones and addresses that the others have taken. */
  readonly #openings = new PQueue({ concurrency: 1 });

  constructor(private readonly context: MachineContext) {}

  async reconcile(ctx: Context, key: string, log: Logger): Promise<Outcome> {
    const machine = this.context.machines.get(key);
    if (!machine || (isDeleted(machine) && !machine.metadata.finalizers.includes(MACHINE_FINALIZER)))
      return undefined;
    try {
      const plan = await this.#planAndStore(ctx, machine);
      await this.#applyAll(ctx, machine, plan.steps, log);
      const hasLaunchChanged =
        plan.status.launch !== undefined && !isDeepStrictEqual(plan.status.launch, machine.status?.launch);
      if (hasLaunchChanged || plan.steps.some(({ kind }) => !STEPS_THAT_WAIT.includes(kind))) return AGAIN;
      await this.#report(ctx, this.#latest(machine), plan);
      return undefined;
    } catch (error) {
      if (isNotFound(error)) return undefined;
      if (!isConflict(error) && !ctx.signal.aborted) await this.#reportError(ctx, machine, error);
      throw error;
    }
  }

  async #planAndStore(ctx: Context, machine: Machine): Promise<MachinePlan> {
    const { observer, machines } = this.context;
    const inputs = await observer.machine(ctx, machine);
    const plan = planMachine(inputs);
    // Whatever destroys something rests on a fresh read.
    if (plan.steps.some(({ kind }) => kind === 'terminate-instance'))
      return this.#store(ctx, machine, planMachine(await observer.machine(ctx, machine, FRESH)));
    if ('instanceId' in inputs || !inputs.means) return this.#store(ctx, machine, plan);

    return this.#openings.add(async () => {
      const opening = await this.#store(ctx, machine, planMachine({ ...inputs, machines: machines.list() }));
      if (opening.status.launch) observer.attempts.opened(machine, opening.status.launch);
      return opening;
    });
  }

  /** The condition of a plan with steps waits for their result, unless the phase changes. */
  async #store(ctx: Context, machine: Machine, plan: MachinePlan): Promise<MachinePlan> {
    const { phase } = plan.status;
    if (plan.steps.length > 0 && phase === machine.status?.phase) {
      await this.context.status.write(ctx, machine, plan.status);
      return plan;
    }
    await this.#report(ctx, machine, plan);
    this.#noteJoin(machine, plan);
    return plan;
  }

  #noteJoin(before: Machine, { status: { phase }, message }: MachinePlan): void {
    const { scope, holds } = this.context.observer;
    const [pool, launch] = [poolOf(scope, before), openLaunchOf(before)];
    if (!pool || !launch || !['Launching', 'Booting'].includes(phaseOf(before))) return;
    if (phase === 'Failed') holds.noteFailedJoin(pool, before, launch, message);
    if (phase === 'Running') holds.noteJoin(pool);
  }

  /** One step that fails does not hold up the others. */
  async #applyAll(ctx: Context, machine: Machine, steps: readonly MachineStep[], log: Logger): Promise<void> {
    const failures: unknown[] = [];
    for (const step of steps) {
      try {
        await this.context.applier.apply(ctx, this.#latest(machine), step);
        log.info({ step: step.kind }, logLineOf(describeMachineStep(step)));
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }

  async #report(
    ctx: Context,
    machine: Machine,
    { status, reason, message, isProblem }: MachinePlan,
  ): Promise<void> {
    const { events } = this.context;
    const earlier = readyConditionOf(machine);
    const ready: Condition = {
      type: 'Ready',
      status: reason === RUNNING ? 'True' : 'False',
      reason,
      message,
    };
    await this.context.status.write(ctx, machine, { ...status, conditions: [ready] });
    if (isProblem && earlier?.reason !== reason) events.warning(machine, reason, message);
    else if (status.phase !== machine.status?.phase) events.normal(machine, status.phase, message);
  }

  async #reportError(ctx: Context, original: Machine, error: unknown): Promise<void> {
    const machine = this.#latest(original);
    const explanation = explain(error, credentialsOf(this.context.observer.scope, machine));
    // A read that fails says nothing against a Machine that runs, or about why one has failed.
    const isSettled = readyConditionOf(machine)?.status === 'True' || phaseOf(machine) === 'Failed';
    if (isSettled && !isDeleted(machine)) return;
    await this.#report(ctx, machine, troubled(phaseOf(machine), explanation)).catch(() => undefined);
  }

  /** With our own writes since. */
  #latest(machine: Machine): Machine {
    const latest = this.context.machines.get(keyOf(machine));
    return latest?.metadata.uid === machine.metadata.uid ? latest : machine;
  }
}
