import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import type { Change } from '../../base/preview.ts';
import { CloudError, isCloudError } from '../../cloud/calls/cloud-error.ts';
import type { Applied } from '../../cloud/inventory/apply.ts';
import type { Inventory } from '../../cloud/inventory/inventory.ts';
import type { Handle } from '../../cloud/model/network-balancers.ts';
import type { Rule } from '../../cloud/model/resources.ts';
import { symbolFor } from '../steps/builders.ts';
import { describeChange, describeStep } from '../steps/describe.ts';
import { type Action, isCloudAction, type Step } from '../steps/steps.ts';

/** The IDs behind the symbols of one plan, as its steps create them. */
export class Symbols {
  readonly #ids = new Map<string, string>();

  define(action: Action, id: string): void {
    const name = 'spec' in action ? action.spec.name : 'name' in action ? action.name : '';
    this.#ids.set(symbolFor(name), id);
  }

  /** The action with the IDs that are known by now. */
  resolve<T extends Action>(action: T): T {
    const { id } = this;
    const handle = ({ name, arn }: Handle): Handle => ({ name, arn: id(arn) });
    return {
      ...action,
      ...('groupId' in action && { groupId: id(action.groupId) }),
      ...('groupIds' in action && { groupIds: action.groupIds.map(id) }),
      ...('rules' in action && { rules: action.rules.map(this.rule) }),
      ...('balancer' in action && { balancer: handle(action.balancer) }),
      ...('group' in action && { group: handle(action.group) }),
      ...('listener' in action && {
        listener: { ...action.listener, targetGroupArn: id(action.listener.targetGroupArn) },
      }),
      ...('spec' in action &&
        'groupIds' in action.spec && { spec: { ...action.spec, groupIds: action.spec.groupIds.map(id) } }),
    };
  }

  readonly id = (idOrSymbol: string): string => this.#ids.get(idOrSymbol) ?? idOrSymbol;

  readonly rule = (rule: Rule): Rule => ({ ...rule, source: this.id(rule.source) });
}

/** Turns steps into calls on the inventory. */
export class Applier {
  /** Services that are created together all plan to make the shared backend group. */
  readonly #creating = new Map<string, Promise<Applied>>();

  constructor(private readonly inventory: Inventory) {}

  /** Stops at the first failure. */
  async applyAll(ctx: Context, steps: readonly Step[], log: Logger): Promise<void> {
    for (const step of steps) await this.apply(ctx, step, new Symbols(), log);
  }

  /** Applies one step, and returns what it changed and the instances that the cloud would not register. */
  async apply(
    ctx: Context,
    step: Step,
    symbols: Symbols,
    log: Logger,
  ): Promise<{ change: Change; rejected: Applied['rejected'] }> {
    const action = symbols.resolve(step.action);
    if (!isCloudAction(action)) throw new Error(`A step of kind ${action.kind} is not a call to the cloud.`);
    const change = this.describe(step, symbols);
    try {
      const { id, rejected } = await (action.kind === 'create-group'
        ? this.#createGroup(ctx, action)
        : this.inventory.apply(ctx, action, step.checksOwner));
      if (id !== undefined) symbols.define(action, id);
      log.info({ step: action.kind, ...(step.disruptive && { disruptive: true }) }, describeChange(change));
      return { change, rejected };
    } catch (error) {
      const hint = isCloudError(error, 'quota')
        ? this.#quotaHint(step.action)
        : isCloudError(error, 'invalid', 'not-found') && step.hint;
      throw hint && error instanceof CloudError ? error.withHint(hint) : error;
    }
  }

  describe(step: Step, symbols: Symbols): Change {
    return describeStep({ ...step, action: symbols.resolve(step.action) }, this.inventory.snapshot());
  }

  async #createGroup(ctx: Context, action: Extract<Action, { kind: 'create-group' }>): Promise<Applied> {
    const key = `${action.name} ${action.description}`;
    const made = [...this.inventory.groups.listing.items.values()].find(
      (group) => `${group.name} ${group.description}` === key,
    );
    if (made && !this.#creating.has(key)) return { id: made.id, rejected: [] };
    const creating = this.#creating.get(key) ?? this.inventory.apply(ctx, action);
    this.#creating.set(key, creating);
    return creating.finally(() => this.#creating.delete(key));
  }

  #quotaHint(action: Action): string | undefined {
    if (action.kind !== 'authorize') return undefined;
    const group = this.inventory.groups.listing.items.get(action.groupId);
    const isFromBalancers = action.rules.some(({ source }) => source.startsWith('sg-'));
    return (
      `${group ? `${group.id} (${group.name})` : 'The group'} holds ${group?.rules.length ?? 0} rules and needs ${action.rules.length} more. ` +
      (isFromBalancers
        ? 'With --shared-backend-security-group, one rule serves all balancers: free one for it first.'
        : 'Each port needs a rule for each source range.')
    );
  }
}
