import { UserError } from '../../base/errors.ts';
import { mention, without } from '../../base/lists.ts';
import type { Balancer, TagChange } from '../../cloud/model.ts';
import type { LoadBalancerIngress } from '../../kube/objects.ts';
import { type Backends, desireBackends } from '../desired/backends.ts';
import { probedPort } from '../desired/classic.ts';
import { desire } from '../desired/desired.ts';
import { type Draft, openDraft } from '../desired/draft.ts';
import { groupsAsAttached } from '../desired/groups.ts';
import { ingressOf } from '../desired/ingress.ts';
import { type Needs, needsFromGroup } from '../desired/rules.ts';
import type { Finding } from '../findings.ts';
import type { Inputs } from '../inputs.ts';
import { isPublished } from '../ownership/ownership.ts';
import { Past } from '../ownership/past.ts';
import type { Written } from '../settings/spelling.ts';
import { planClassic, planClassicBackends } from './classic.ts';
import { planGroups, planOpening } from './groups.ts';
import { chooseHeld, reportHeld } from './held.ts';
import { titleOfBalancer } from './listeners.ts';
import { deleteBalancer } from './removal.ts';
import type { Action, Step } from './steps.ts';
import { planTags } from './tags.ts';

/** What a Service counts on in the groups that it shares with others. */
export interface Stake {
  readonly needs: Needs;
  readonly groupIds: readonly string[];
  /** The balancers for which `needs` is the whole truth, once the steps are done. */
  readonly balancerNames: readonly string[];
}

export interface Plan {
  readonly steps: readonly Step[];
  readonly stake: Stake;
  /** Whether only the backends are looked after, because the settings are wrong or could not be compared. */
  readonly frozen: boolean;
  readonly problems: readonly Finding[];
  readonly notices: readonly Finding[];
  /** Undefined while the addresses are not known. */
  readonly ingress: readonly LoadBalancerIngress[] | undefined;
}

/** The steps from what the cloud shows to what the Service asks for. Pure: planning reads and writes nothing. */
export function planService(inputs: Inputs): Plan {
  const held = chooseHeld(inputs, (trial) => planHolding(inputs, trial));
  return reportHeld(planHolding(inputs, held), held);
}

function planHolding(inputs: Inputs, held: readonly Written[]): Plan {
  const draft = openDraft(inputs, held);
  const { serving, observed, past, findings } = draft;
  const backends = desireBackends(draft, new Set(serving.flatMap(({ instanceIds }) => instanceIds)));
  const isBlind = observed.failures.length > 0;
  if (isBlind) past.keepAll();

  let course: Course | undefined;
  try {
    // Adoption fixes for good what counts as the predecessor's way, so it needs the whole picture.
    if (findings.refusals.length === 0 && !(isBlind && past.adopting)) course = converge(draft, backends);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    findings.refuse(error.reason, error.message);
  }
  return {
    ...(course ?? freeze(draft, backends)),
    frozen: !course,
    problems: [...findings.refusals, ...findings.problems],
    notices: findings.notices,
    ingress: ingressOf(draft, !course),
  };
}

type Course = Pick<Plan, 'steps' | 'stake'>;

function converge(draft: Draft, backends: Backends): Course {
  const desired = desire(draft, backends);
  const groups = planGroups(draft, desired);
  const balancers = desired.balancers.flatMap((balancer) =>
    planClassic(draft, desired, desired.shape, balancer),
  );
  // Tags are planned last, when it is known what to remember, and are written first.
  const tags = draft.serving.flatMap((live) => {
    const retag = (change: TagChange): Action => ({ kind: 'tag-balancer', name: live.name, change });
    return planTags(
      draft,
      desired.userTags,
      { resource: titleOfBalancer(live), tags: live.tags, retag },
      () => draft.past.words,
    );
  });
  return {
    steps: [...groups.before, ...tags, ...balancers, ...planSurplus(draft), ...groups.after],
    stake: {
      needs: desired.needs,
      groupIds: desired.groups.attachedIds,
      balancerNames: desired.balancers.map(({ name }) => name),
    },
  };
}

function freeze(draft: Draft, backends: Backends): Course {
  const [first] = draft.serving;
  const groups = groupsAsAttached(draft);
  const nodePorts = first?.listeners.map(({ backendPort }) => backendPort) ?? [];
  const needs = first
    ? needsFromGroup(draft, groups, backends.instances, nodePorts, probedPort(first.healthCheck))
    : new Map();
  return {
    steps: [
      ...planOpening(draft, needs),
      ...draft.serving.flatMap((live) => planClassicBackends(backends, live.name, live)),
    ],
    stake: { needs, groupIds: groups.attachedIds, balancerNames: [] },
  };
}

/** A second balancer of our own making comes from a crash and was never announced. Any other is not ours to judge. */
function planSurplus({ service, observed, serving, findings }: Draft): Step[] {
  const surplus = without(observed.owned.balancers, serving);
  const isAccident = (balancer: Balancer): boolean => {
    const { adopted } = new Past([balancer]);
    return (
      !adopted &&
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
