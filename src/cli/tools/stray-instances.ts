// The instances of node pools, for `orphans` and `teardown`.
import type { Context } from '../../base/context.ts';
import { messageOf } from '../../base/errors.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import { PoolObserver } from '../../pools/observe/observer.ts';
import { MACHINE_TAG } from '../../pools/api/ownership.ts';
import { readStrays, terminateStray, type Stray } from '../../pools/strays.ts';
import type { Deletion, Leftover } from './orphan-report.ts';

export function describeInstance({ id, type, zone, state, tags }: Instance, ...evidence: string[]): Leftover {
  const machine = tags.get(MACHINE_TAG);
  return {
    kind: 'instance',
    id,
    title: `instance ${id}`,
    evidence: [
      `it is a ${state} ${type} in ${zone}, launched for ${machine ? `the Machine ${machine}` : 'a Machine'}`,
      ...evidence,
    ],
  };
}

export function describeStray({ instance, whyKept }: Stray): Leftover {
  return describeInstance(instance, 'no Machine has it', whyKept ?? 'it never had a Node');
}

/** `confirm` reads again, and gives the IDs that are still to go. */
export async function* terminateAll(
  listed: readonly Leftover[],
  confirm: () => Promise<readonly string[]>,
  terminate: (id: string) => Promise<void>,
): AsyncGenerator<Deletion> {
  const confirmed = listed.length > 0 ? await confirm() : [];
  for (const orphan of listed) {
    if (!confirmed.includes(orphan.id)) yield { orphan, outcome: 'kept' };
    else
      yield await terminate(orphan.id).then(
        (): Deletion => ({ orphan, outcome: 'deleted' }),
        (error: unknown): Deletion => ({ orphan, outcome: 'failed', error: messageOf(error) }),
      );
  }
}

/** The strays among a running cluster's instances. There are none while node pools are off. */
export async function searchStrays(
  ctx: Context,
  observer: PoolObserver | undefined,
): Promise<{ orphans: Leftover[]; unproven: Leftover[]; deletions: AsyncIterable<Deletion>[] }> {
  if (!observer) return { orphans: [], unproven: [], deletions: [] };
  const isOrphan = ({ whyKept }: Stray): boolean => whyKept === undefined;
  const strays = await readStrays(ctx, observer.scope);
  const orphans = strays.filter(isOrphan).map(describeStray);
  const confirm = async (): Promise<string[]> =>
    (await readStrays(ctx, observer.scope)).filter(isOrphan).map(({ instance }) => instance.id);
  return {
    orphans,
    unproven: strays.filter((stray) => !isOrphan(stray)).map(describeStray),
    deletions: [terminateAll(orphans, confirm, (id) => terminateStray(ctx, observer, id))],
  };
}
