import { without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Predecessor, SettingName } from '../spec/annotations.ts';
import { notice, type Planning, problem } from '../spec/diagnostics.ts';
import type { SpecContext } from '../spec/settings.ts';
import { mayHaveIgnored, type RawAnnotation, shortKey, spellingsOf } from '../spec/spelling.ts';

// An annotation that a predecessor ignored is not applied until its value changes, so that taking over changes nothing.

/** What a plan shows about the settings. */
export interface Effects {
  /** Those that keep the Service from being served. Undefined if it is served. */
  readonly refused?: readonly SettingName[];
  /** Those that the cloud does not agree with. */
  readonly differing: readonly SettingName[];
}

/** The annotations that the Go controller which built the balancer may have taken no notice of. */
export function mayHaveBeenIgnored(
  { cloud, service, balancerType }: SpecContext,
  live: AnyBalancer,
): RawAnnotation[] {
  const { balancing } = cloud.profile;
  const generations: Predecessor[] = live.tags.has(balancing.shortNameTag ?? '')
    ? ['LBU 1.x']
    : ['LBU 0.x', 'LBU 1.x'];
  const predecessors = balancerType === 'LBU' ? generations : [balancerType];
  return spellingsOf(service, balancing).written.filter((annotation) =>
    predecessors.some((predecessor) => mayHaveIgnored(predecessor, annotation)),
  );
}

/**
 * Which release of the predecessor ran last cannot be told, but the balancer shows what it did. A candidate was
 * ignored if it is refused or the balancer differs from it, and the balancer agrees with its absence.
 */
export function findIgnored(
  candidates: readonly RawAnnotation[],
  effectsWithout: (annotations: readonly RawAnnotation[]) => Effects,
): RawAnnotation[] {
  const about = (settings: readonly SettingName[] = []): RawAnnotation[] =>
    candidates.filter(({ setting }) => settings.includes(setting));
  const asWritten = effectsWithout([]);
  const refused = about(asWritten.refused);
  const rest = refused.length > 0 ? effectsWithout(refused) : asWritten;
  // A second refusal hides what the other candidates do.
  const suspects = without(rest.refused ? candidates : about(rest.differing), refused);
  const absent = suspects.length > 0 ? effectsWithout([...refused, ...suspects]) : rest;
  if (absent.refused) return rest.refused ? [] : refused;
  return [...refused, ...without(suspects, about(absent.differing))];
}

export function* reportSuppressed(suppressed: readonly RawAnnotation[]): Planning {
  for (const annotation of suppressed) {
    const { setting, key, raw } = annotation;
    // Whoever wrote this one believes the balancer to be private.
    const isGrave = ['scheme', 'internal'].includes(setting) && !/facing|false/i.test(raw);
    const message = `${shortKey(key)} was not in effect when the balancer was taken over, and is not applied: remove it, and add it again to have it honoured.`;
    yield (isGrave ? problem : notice)('InheritedSetting', message);
  }
}
