import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../base/context.ts';
import { unique } from '../../base/lists.ts';
import { isObject } from '../../cloud/environment/environment.ts';
import type { Condition } from '../../kube/objects.ts';
import { ObjectWriter } from '../../kube/writer.ts';
import type { Machine, NodePool } from './types.ts';

const MAX_MESSAGE_LENGTH = 2048;

/** Writes the status of a pool or a Machine, guarded by its version. Nothing is written that is so already. */
export class StatusWriter<T extends Machine | NodePool> {
  constructor(private readonly writer: ObjectWriter<T>) {}

  /** A field that `changes` leaves out stays, and one that is undefined there goes. Conditions get their times here. */
  async write(ctx: Context, object: T, changes: NonNullable<T['status']>): Promise<T> {
    const { status = {} } = object;
    const conditions = changes.conditions?.map((condition) => stamped(condition, status.conditions));
    const patch = mergePatch(status, { ...status, ...changes, ...(conditions && { conditions }) });
    if (Object.keys(patch).length === 0) return object;
    return this.writer.patch(ctx, object, { status: patch }, { subresource: 'status' });
  }
}

function stamped(condition: Condition, earlier: readonly Condition[] = []): Condition {
  const same = earlier.find(({ type, status }) => type === condition.type && status === condition.status);
  return {
    ...condition,
    message: condition.message?.slice(0, MAX_MESSAGE_LENGTH),
    lastTransitionTime: same?.lastTransitionTime ?? new Date().toISOString(),
  };
}

/** The JSON merge patch that turns `before` into `after`. */
function mergePatch(before: object, after: object): object {
  const [former, wanted] = [
    new Map<string, unknown>(Object.entries(before)),
    new Map<string, unknown>(Object.entries(after)),
  ];
  const entries = unique([...former.keys(), ...wanted.keys()]).flatMap((key): [string, unknown][] => {
    const [from, to] = [former.get(key), wanted.get(key)];
    if (!isObject(from) || !isObject(to)) return isDeepStrictEqual(from, to) ? [] : [[key, to ?? null]];
    const inner = mergePatch(from, to);
    return Object.keys(inner).length > 0 ? [[key, inner]] : [];
  });
  return Object.fromEntries(entries);
}
