import { without } from '../base/lists.ts';
import type { CloudInfo } from '../cloud/cloud.ts';
import type { AnyBalancer } from '../cloud/model/network-balancers.ts';
import { fallbackEntries, storedStateOf } from './adoption/stored-state.ts';
import { classic } from './classic/kind.ts';
import { network } from './network/kind.ts';
import type { Inputs } from './observe/inputs.ts';
import type { BalancerKind, PlanContext } from './plan/context.ts';
import { findServing } from './plan/identities.ts';
import { ANNOTATIONS } from './spec/annotations.ts';
import { collect, notice, quote, refusal, replaceable, type Planning } from './spec/diagnostics.ts';
import { isForAnotherController, isKnownType } from './spec/mode.ts';
import { BALANCER_TYPE_TITLES, parseSettings, type Settings } from './spec/settings.ts';
import { type RawAnnotation, spellingsOf } from './spec/spelling.ts';

export function kindOf(live: AnyBalancer): BalancerKind {
  return { classic, network }[live.kind];
}

/** Settles the kind of balancer and the settings. The `suppressed` annotations are treated as absent. */
export function* createPlanContext(
  inputs: Inputs,
  suppressed: readonly RawAnnotation[] = [],
): Planning<PlanContext> {
  const { cloud, service, observed } = inputs;
  const { balancing } = cloud.profile;
  const serving = findServing(inputs);
  const stored = storedStateOf(serving, fallbackEntries(service, observed.owned.groups));
  const { written, unknown } = spellingsOf(service, balancing);
  const spellings = { written: without(written, suppressed, ({ key }) => key), unknown };
  const kind = yield* chooseKind(cloud, collect(parseSettings(spellings, balancing)).value, serving[0]);
  const balancerType = kind.typeOn(balancing);
  const settings = yield* parseSettings(spellings, balancing, balancerType);
  return { ...inputs, kind, balancerType, settings, serving, stored };
}

/** A live balancer keeps its kind, whatever is asked for. */
function* chooseKind(
  { profile: { title, balancing } }: CloudInfo,
  settings: Settings,
  live?: AnyBalancer,
): Planning<BalancerKind> {
  const { type = 'classic' } = settings;
  const key = settings.keyOf('type');
  const wanted: BalancerKind = type === 'nlb' && balancing.balancerTypes.includes('NLB') ? network : classic;
  const kind = live ? kindOf(live) : wanted;
  const kindTitle = BALANCER_TYPE_TITLES[kind.typeOn(balancing)];
  const fixed = `The Service has ${kindTitle}, and its kind cannot change: restore ${key}`;
  if (isForAnotherController(settings)) {
    yield refusal('ImmutableSetting', `${fixed}, or delete the Service and create it again.`, 'type');
  } else if (kind !== wanted) {
    yield replaceable(refusal('ImmutableSetting', fixed, 'type'));
  } else if (wanted === classic && type === 'nlb') {
    yield notice(
      'IgnoredSetting',
      `${title} has no network load balancer, so the Service gets ${kindTitle}: remove ${key}.`,
    );
  } else if (!isKnownType(settings)) {
    yield notice(
      'IgnoredSetting',
      `${key} is ${quote(type)}, which means nothing: write ${ANNOTATIONS.type.type.expects}.`,
    );
  }
  return kind;
}
