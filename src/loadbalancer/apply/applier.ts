import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { CloudError, isCloudError } from '../../cloud/calls/cloud-error.ts';
import type { Rejected } from '../../cloud/calls/isolate.ts';
import type { Inventory } from '../../cloud/inventory/inventory.ts';
import type { Rule } from '../../cloud/model/resources.ts';
import { symbolFor } from '../desired/symbols.ts';
import { type Action, describeChange, type Step } from '../plan/steps.ts';
import { performClassic } from './classic.ts';
import { performNetwork } from './network.ts';

/** The IDs behind the symbols of one plan, as its steps create them. */
export class Symbols {
  readonly #ids = new Map<string, string>();

  async define(name: string, creation: Promise<string>): Promise<void> {
    this.#ids.set(symbolFor(name), await creation);
  }

  readonly id = (idOrSymbol: string): string => this.#ids.get(idOrSymbol) ?? idOrSymbol;

  readonly rule = (rule: Rule): Rule => ({ ...rule, source: this.id(rule.source) });
}

/** Turns steps into calls on the inventory. */
export class Applier {
  /** Services that are created together all plan to make the shared backend group. */
  readonly #creating = new Map<string, Promise<string>>();

  constructor(private readonly inventory: Inventory) {}

  /** Stops at the first failure. */
  async applyAll(ctx: Context, steps: readonly Step[], log: Logger): Promise<void> {
    for (const step of steps) await this.apply(ctx, step, new Symbols(), log);
  }

  /** Returns the instances that the cloud would not register. */
  async apply(ctx: Context, step: Step, symbols: Symbols, log: Logger): Promise<Rejected<string>[]> {
    try {
      const rejected = await this.#perform(ctx, step.action, symbols);
      log.info(
        { step: step.action.kind, ...(step.disruptive && { disruptive: true }) },
        describeChange(step.change),
      );
      return Array.isArray(rejected) ? (rejected as Rejected<string>[]) : [];
    } catch (error) {
      const hint = isCloudError(error, 'quota')
        ? this.#quotaHint(step.action)
        : isCloudError(error, 'invalid', 'not-found') && step.hint;
      throw hint && error instanceof CloudError ? error.withHint(hint) : error;
    }
  }

  async #perform(ctx: Context, action: Action, symbols: Symbols): Promise<unknown> {
    const { groups, networkWrites } = this.inventory;
    switch (action.kind) {
      case 'create-group':
        return symbols.define(action.name, this.#createGroup(ctx, action));
      case 'tag-group':
        return groups.retag(ctx, action.groupId, action.change);
      case 'authorize':
      case 'revoke':
        return groups[action.kind](ctx, symbols.id(action.groupId), action.rules.map(symbols.rule));
      case 'delete-group':
        return groups.delete(ctx, action.groupId);
      case 'open':
        throw new Error('A shared group is written through its own queue.');
      default:
        if ('name' in action) return performClassic(ctx, this.inventory, action, symbols);
        if (!networkWrites) throw new Error('This cloud has no network balancers.');
        return performNetwork(ctx, networkWrites, action, symbols);
    }
  }

  async #createGroup(
    ctx: Context,
    { name, description, tags }: Extract<Action, { kind: 'create-group' }>,
  ): Promise<string> {
    const { groups } = this.inventory;
    const key = `${name} ${description}`;
    const made = [...groups.listing.items.values()].find(
      (group) => `${group.name} ${group.description}` === key,
    );
    const creating = this.#creating.get(key) ?? made?.id ?? groups.create(ctx, name, description, tags);
    if (typeof creating === 'string') return creating;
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
