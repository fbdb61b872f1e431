// The writes that carry a list, in which one bad item must not stop the others.
import type { Context } from '../../base/context.ts';
import { chunks } from '../../base/lists.ts';
import { type CloudError, hasCode, isCloudError } from '../calls/cloud-error.ts';
import { isolating, type Rejected } from '../calls/isolate.ts';
import type { Input } from '../drivers/operations.ts';
import { NO_SUCH_BALANCER, NOT_REGISTERED } from '../drivers/wire.ts';
import type { Action } from '../model/actions.ts';
import type { Rule } from '../model/resources.ts';
import { ruleKey } from '../model/rules.ts';
import { FRESH } from './list-cache.ts';
import type { Writer } from './writer.ts';

/** A classic balancer's quota. The Go controllers send all instances in one call. */
const INSTANCES_PER_CALL = 1000;
const TARGETS_PER_CALL = 100;

type RuleAction = Extract<Action, { rules: readonly Rule[] }>;
type BackendAction = Extract<Action, { instanceIds: readonly string[] }>;

/** Changes every valid rule, and then throws for the first that is not. Rules that exceed the quota add none. */
export async function applyRules(ctx: Context, writer: Writer, action: RuleAction): Promise<void> {
  const { kind, groupId } = action;
  const send = async (rules: readonly Rule[]): Promise<void> => {
    const part = { ...action, rules, vpcId: writer.vpcId };
    await writer.send(ctx, part, kind, part as Input<typeof kind>);
  };
  const isCausedByRule = (error: unknown): error is CloudError =>
    isCloudError(error, 'exists', 'invalid', 'not-found') &&
    !(hasCode(error, 'InvalidGroup.NotFound') && error.message.includes(groupId));
  const refused = await isolating(action.rules, send, isCausedByRule);
  if (refused.length === 0) return;

  // OAPI's codes for a rule that is already there, or already gone, are unconfirmed. The group's contents tell.
  const group = (await writer.caches.groups.read(ctx, FRESH)).get(groupId);
  const present = new Set(group?.rules.map(ruleKey));
  const failed = refused.find(({ item }) => !group || present.has(ruleKey(item)) !== (kind === 'authorize'));
  if (failed) throw failed.error;
}

/** Returns the instances that the cloud would not register. The others are registered all the same. */
export async function applyBackends(
  ctx: Context,
  writer: Writer,
  action: BackendAction,
): Promise<Rejected<string>[]> {
  const { kind } = action;
  const send = async (instanceIds: readonly string[]): Promise<void> => {
    const part = { ...action, instanceIds, vpcId: writer.vpcId };
    await writer.send(ctx, part, kind, part as Input<typeof kind>);
  };
  const isCausedByInstance = (error: unknown): error is CloudError => {
    if ('group' in action) return hasCode(error, 'InvalidTarget', 'TooManyRegistrationsForTargetId');
    if (kind === 'deregister') return hasCode(error, ...NOT_REGISTERED);
    return isCloudError(error, 'invalid', 'not-found') && !hasCode(error, ...NO_SUCH_BALANCER);
  };

  const rejected: Rejected<string>[] = [];
  for (const ids of chunks(action.instanceIds, 'group' in action ? TARGETS_PER_CALL : INSTANCES_PER_CALL))
    rejected.push(...(await isolating(ids, send, isCausedByInstance)));
  if (kind === 'register' || kind === 'register-targets') return rejected;
  if (kind === 'deregister' && rejected.length > 0)
    writer.recordUnsent({ ...action, instanceIds: rejected.map(({ item }) => item) });
  return [];
}
