import { isDeepStrictEqual } from 'node:util';
import { without } from '../../base/lists.ts';
import type { Service } from '../../kube/objects.ts';
import { heldWord } from '../desired/draft.ts';
import { flavourOf } from '../desired/flavour.ts';
import { findServing } from '../desired/slots.ts';
import type { Finding } from '../findings.ts';
import type { Inputs } from '../inputs.ts';
import { Past } from '../ownership/past.ts';
import type { Predecessor } from '../settings/annotations.ts';
import { mayHaveIgnored, shortKey, spellingsOf, type Written } from '../settings/spelling.ts';
import type { Plan } from './steps.ts';
import { OWN_TAGS } from './tags.ts';

// An annotation that a predecessor ignored is held back until its value changes, so that taking over changes nothing.

/**
 * Which predecessor ran last cannot be told for sure, but the balancer shows what it did: an annotation that
 * some predecessor ignores is held if honouring it would change anything.
 */
export function chooseHeld(inputs: Inputs, planHolding: (held: readonly Written[]) => Plan): Written[] {
  const { written } = spellingsOf(inputs.service, inputs.site.profile.balancing);
  const serving = findServing(inputs);
  const past = new Past(serving);
  const [live] = serving;
  if (!live || !past.adopting) return written.filter((entry) => past.recalls(heldWord(entry)));

  const flavour = flavourOf(inputs.site, live);
  const { shortNameTag = '' } = inputs.site.profile.balancing;
  const predecessors: Predecessor[] =
    flavour !== 'LBU' ? [flavour] : live.tags.has(shortNameTag) ? ['LBU 1.x'] : ['LBU 0.x', 'LBU 1.x'];
  const cost = (held: readonly Written[]): number => costOf(planHolding(held), inputs.service);
  let held = written.filter((entry) =>
    predecessors.some((predecessor) => mayHaveIgnored(predecessor, entry)),
  );
  if (held.length === 0 || cost([]) === 0) return [];

  for (;;) {
    const least = cost(held);
    const needless = held.find((entry) => cost(without(held, [entry])) <= least);
    if (!needless) return cost([]) <= least ? [] : held;
    held = without(held, [needless]);
  }
}

export function reportHeld(plan: Plan, held: readonly Written[]): Plan {
  const report = ({ key }: Written): Finding => ({
    reason: 'InheritedSetting',
    message:
      `${shortKey(key)} was not in effect when the balancer was taken over, and is not applied: remove it, ` +
      'and add it again to have it honoured.',
  });
  // Whoever wrote this one believes the balancer to be private.
  const grave = held.filter(
    ({ setting, raw }) => ['scheme', 'internal'].includes(setting) && !/facing|false/i.test(raw),
  );
  return {
    ...plan,
    problems: [...plan.problems, ...grave.map(report)],
    notices: [...plan.notices, ...without(held, grave).map(report)],
  };
}

function costOf({ frozen, problems, steps, ingress }: Plan, { status }: Service): number {
  const published = status.loadBalancer.ingress;
  const movesAddress = published.length > 0 && !isDeepStrictEqual(ingress, published);
  return (
    (frozen ? 1e6 : 0) +
    problems.length * 1e3 +
    Number(movesAddress) +
    steps.filter(({ change }) => change.part !== OWN_TAGS).length
  );
}
