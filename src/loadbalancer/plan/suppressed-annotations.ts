import { isDeepStrictEqual } from 'node:util';
import { without } from '../../base/lists.ts';
import type { Service } from '../../kube/objects.ts';
import { MISSING_RIGHT } from '../capabilities.ts';
import { balancerTypeOf } from '../desired/balancer-type.ts';
import { suppressedEntry } from '../desired/context.ts';
import { findServing } from '../desired/identities.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { Inputs } from '../inputs.ts';
import { fallbackEntries, StoredState } from '../ownership/stored-state.ts';
import type { Predecessor } from '../settings/annotations.ts';
import { mayHaveIgnored, type RawAnnotation, shortKey, spellingsOf } from '../settings/spelling.ts';
import type { Plan } from './steps.ts';

// An annotation that a predecessor ignored is held back until its value changes, so that taking over changes nothing.

/**
 * Which predecessor ran last cannot be told for sure, but the balancer shows what it did: an annotation that
 * some predecessor ignores is held if honouring it would change anything.
 */
export function chooseSuppressed(
  inputs: Inputs,
  planSuppressing: (suppressed: readonly RawAnnotation[]) => Plan,
): RawAnnotation[] {
  const { written } = spellingsOf(inputs.service, inputs.cloud.profile.balancing);
  const serving = findServing(inputs);
  const stored = new StoredState(serving, fallbackEntries(inputs.service, inputs.observed.owned));
  const [live] = serving;
  if (!live || !stored.adopting) return written.filter((entry) => stored.has(suppressedEntry(entry)));

  const balancerType = balancerTypeOf(inputs.cloud, live);
  const { shortNameTag = '' } = inputs.cloud.profile.balancing;
  const predecessors: Predecessor[] =
    balancerType !== 'LBU'
      ? [balancerType]
      : live.tags.has(shortNameTag)
        ? ['LBU 1.x']
        : ['LBU 0.x', 'LBU 1.x'];
  const cost = (suppressed: readonly RawAnnotation[]): number =>
    costOf(planSuppressing(suppressed), inputs.service);
  let suppressed = written.filter((entry) =>
    predecessors.some((predecessor) => mayHaveIgnored(predecessor, entry)),
  );
  if (suppressed.length === 0 || cost([]) === 0) return [];

  for (;;) {
    const least = cost(suppressed);
    const needless = suppressed.find((entry) => cost(without(suppressed, [entry])) <= least);
    if (!needless) return cost([]) <= least ? [] : suppressed;
    suppressed = without(suppressed, [needless]);
  }
}

export function reportSuppressed(plan: Plan, suppressed: readonly RawAnnotation[]): Plan {
  const report = ({ key }: RawAnnotation): Diagnostic => ({
    reason: 'InheritedSetting',
    message:
      `${shortKey(key)} was not in effect when the balancer was taken over, and is not applied: remove it, ` +
      'and add it again to have it honoured.',
  });
  // Whoever wrote this one believes the balancer to be private.
  const grave = suppressed.filter(
    ({ setting, raw }) => ['scheme', 'internal'].includes(setting) && !/facing|false/i.test(raw),
  );
  return {
    ...plan,
    problems: [...plan.problems, ...grave.map(report)],
    notices: [...plan.notices, ...without(suppressed, grave).map(report)],
  };
}

function costOf({ backendsOnly, problems, notices, steps, ingress }: Plan, { status }: Service): number {
  const published = status.loadBalancer.ingress;
  const movesAddress = published.length > 0 && !isDeepStrictEqual(ingress, published);
  return (
    (backendsOnly ? 1e6 : 0) +
    problems.length * 1e3 +
    Number(movesAddress) +
    // It would be a write as soon as the right is granted.
    notices.filter(({ reason }) => reason === MISSING_RIGHT).length +
    steps.filter(({ bookkeeping }) => !bookkeeping).length
  );
}
