import type { PreviewStep } from '../../base/preview.ts';
import { project } from '../../cloud/inventory/project.ts';
import { planCollection } from '../gc/collection.ts';
import { isManaged } from '../observe/rule-ownership.ts';
import { ClaimIndex } from '../security-groups/claim-index.ts';
import { planAdditions, planRevocations, type SharedGroupInputs } from '../security-groups/shared-group.ts';
import { symbolFor } from '../steps/builders.ts';
import { describeStep } from '../steps/describe.ts';
import { isCloudAction, type Plan, type Step } from '../steps/steps.ts';

/** Goes through plans as `execute`, the shared groups' queue and the garbage collector do, with no write. */
export class DryRun {
  #inputs: SharedGroupInputs;
  /** A group goes only after the rules that refer to it. */
  readonly #cleanups: Step[] = [];

  constructor(inputs: Omit<SharedGroupInputs, 'claimIndex' | 'isSure'>) {
    this.#inputs = { ...inputs, claimIndex: new ClaimIndex(), isSure: true };
  }

  /** The writes behind the plan, less those that an earlier Service has made for it. */
  apply(key: string, plan: Plan): PreviewStep[] {
    const { claimIndex } = this.#inputs;
    if (plan.backendsOnly) claimIndex.add(key, plan.ruleClaims);
    else claimIndex.commit(key, plan.ruleClaims);
    return plan.steps.flatMap((step) => {
      const { action } = step;
      const { groups } = this.#inputs;
      if (action.kind === 'create-group' && groups.has(symbolFor(action.name))) return [];
      if (step.role === 'cleanup') {
        this.#cleanups.push(step);
        return this.#preview(step);
      }
      if (action.kind !== 'open') return this.#apply([step]);
      const group = groups.get(action.groupId);
      return group ? this.#apply(planAdditions(this.#inputs, group, [action])) : [];
    });
  }

  cleanUp(): PreviewStep[] {
    const revocations = [...this.#inputs.groups.values()]
      .filter((group) => !isManaged(this.#inputs.cloud, group))
      .flatMap((group) => this.#apply(planRevocations(this.#inputs, group)));
    this.#apply(this.#cleanups);
    return [...revocations, ...this.#apply([...planCollection(this.#inputs).values()])];
  }

  #apply(steps: readonly Step[]): PreviewStep[] {
    return steps.map((step) => {
      const preview = this.#preview(step);
      if (isCloudAction(step.action))
        this.#inputs = { ...this.#inputs, ...project(this.#inputs, step.action) };
      return preview;
    });
  }

  #preview(step: Step): PreviewStep {
    const { action, disruptive, bookkeeping = false } = step;
    return { action, change: describeStep(step, this.#inputs), disruptive, bookkeeping };
  }
}
