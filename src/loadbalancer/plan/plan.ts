import { UserError } from '../../base/errors.ts';
import { mention, ranked, without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/network-model.ts';
import { type Backends, desireBackends } from '../desired/backends.ts';
import { desire } from '../desired/desired.ts';
import { type Draft, openDraft } from '../desired/draft.ts';
import { ingressOf } from '../desired/ingress.ts';
import type { Inputs } from '../inputs.ts';
import { isPublished, isRetained } from '../ownership/ownership.ts';
import { Past } from '../ownership/past.ts';
import type { Written } from '../settings/spelling.ts';
import { planClassic } from './classic.ts';
import { planFrozen } from './frozen.ts';
import { planGroups } from './groups.ts';
import { chooseHeld, reportHeld } from './held.ts';
import { planNetwork } from './network.ts';
import { deleteBalancer, retagBalancer } from './removal.ts';
import { fillingLast } from './reopening.ts';
import type { Course, Plan, Step } from './steps.ts';
import { isOwnTagging, planTags } from './tags.ts';
import { titleOfBalancer } from './titles.ts';

/** The steps from what the cloud shows to what the Service asks for. Pure: planning reads and writes nothing. */
export function planService(inputs: Inputs, backendsOnly = false): Plan {
  const held = chooseHeld(inputs, (trial) => planHolding(inputs, trial));
  return reportHeld(planHolding(inputs, held, backendsOnly), held);
}

function planHolding(inputs: Inputs, held: readonly Written[], backendsOnly = false): Plan {
  const draft = openDraft(inputs, held);
  const { observed, past, findings } = draft;
  const backends = desireBackends(draft);
  const isBlind = observed.failures.length > 0;
  if (isBlind) past.keepAll();

  // Adoption fixes for good what counts as the predecessor's way, so it needs the whole picture.
  const seesEnough = seesPaths(draft) && !(isBlind && past.adopting);

  let course: Course | undefined;
  try {
    if (!backendsOnly && findings.refusals.length === 0 && seesEnough) course = converge(draft, backends);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    findings.refuse(error.reason, error.message);
  }
  return {
    ...(course ?? planFrozen(draft, backends)),
    frozen: !course,
    problems: [...findings.refusals, ...findings.problems],
    notices: findings.notices,
    ingress: ingressOf(draft, !course),
  };
}

/** Without these, a plan would miss steps that a new path needs, and still take the old path away. */
function seesPaths({ serving, observed: { owned, listeners, targets, networkAttributes } }: Draft): boolean {
  return (
    serving.every((live) => live.kind === 'classic' || listeners.has(live.arn)) &&
    owned.targetGroups.every(({ arn }) => targets.has(arn) && networkAttributes.has(arn))
  );
}

function converge(draft: Draft, backends: Backends): Course {
  const desired = desire(draft, backends);
  const { shape } = desired;
  const groups = planGroups(draft, desired);
  const balancers = desired.balancers.flatMap((balancer) =>
    shape.kind === 'classic'
      ? planClassic(draft, desired, shape, balancer)
      : planNetwork(draft, desired, shape, balancer),
  );
  // Tags are planned last, when it is known what to remember, and are written first.
  // The balancer that an adoption names changes hands last, as the way to all the rest.
  const tags = ranked(draft.serving, ({ name }) => [name !== draft.settings.adopt]).flatMap((live) => {
    const retag = retagBalancer(live);
    return planTags(
      draft,
      desired.userTags,
      { resource: titleOfBalancer(live), tags: live.tags, retag },
      () => draft.past.words,
    );
  });
  return {
    steps: fillingLast(draft, [
      ...groups.before,
      ...balancers.filter(isOwnTagging),
      ...tags,
      ...balancers.filter((step) => !isOwnTagging(step)),
      ...planSurplus(draft),
      ...groups.after,
    ]),
    stake: {
      needs: desired.needs,
      groupIds: desired.groups.attachedIds,
      balancerNames: desired.balancers.map(({ name }) => name),
    },
  };
}

/** A second balancer of our own making comes from a crash and was never announced. Any other is not ours to judge. */
function planSurplus({ service, observed, serving, findings }: Draft): Step[] {
  const surplus = without(observed.owned.balancers, serving);
  const isAccident = (balancer: AnyBalancer): boolean => {
    const { adopted } = new Past([balancer]);
    return (
      !adopted &&
      !isRetained(balancer) &&
      !isPublished(service, balancer, observed) &&
      serving.some((live) => isPublished(service, live, observed))
    );
  };
  const kept = surplus.filter((balancer) => !isAccident(balancer));
  if (kept.length > 0) {
    findings.notice(
      'SurplusLoadBalancer',
      `${mention(kept.map(({ name }) => name))} is tagged for this Service too, but does not serve it: delete it ` +
        'if it is unused, or it goes when the Service does.',
    );
  }
  return without(surplus, kept).map(deleteBalancer);
}
