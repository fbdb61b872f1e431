import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../base/context.ts';
import { sortBy } from '../../base/lists.ts';
import { type Preview, type PreviewStep, remarks } from '../../base/preview.ts';
import { keyOf, type LoadBalancerIngress } from '../../kube/objects.ts';
import { symbolFor } from '../desired/symbols.ts';
import { FINALIZER, isPaused } from '../mode.ts';
import { snapshotOf } from '../observe.ts';
import { isManaged } from '../ownership/rules.ts';
import { isCollectable, isCollectableTargetGroup } from '../plan/collection.ts';
import { deleteGroup } from '../plan/groups.ts';
import { planService } from '../plan/plan.ts';
import { planRemoval } from '../plan/removal.ts';
import { planAdditions, planRevocations, type SharedGroupInputs } from '../plan/shared-group.ts';
import type { Plan, Step } from '../plan/steps.ts';
import { OWN_TAGS } from '../plan/tags.ts';
import { deleteTargetGroup } from '../plan/target-groups.ts';
import { explain } from '../reconcile/status.ts';
import { ClaimIndex } from '../sharing/claim-index.ts';
import { Forecast } from './forecast.ts';
import { type Case, observeAll, type Scope } from './observe-all.ts';

const PAUSED = { reason: 'Paused', message: 'Nothing is changed or deleted while the Service is paused.' };

/** What the service controller would do: for each Service, and then in the groups that they share. */
export async function previewServices(ctx: Context, scope: Scope): Promise<Preview[]> {
  const { cloud, options } = scope;
  const cases = sortBy(await observeAll(ctx, scope), ({ service }) => [keyOf(service)]);
  const reconciled = new Set(cases.map(({ service }) => keyOf(service)));
  const dryRun = new DryRun({ cloud, ...snapshotOf(cloud), isReconciled: (key) => reconciled.has(key) });

  const previews = cases.map((each): Preview => {
    const subject = { kind: 'Service', name: keyOf(each.service) } as const;
    if (isPaused(each.service, cloud.profile.balancing, options))
      return { ...subject, steps: [], remarks: remarks('notice', [PAUSED]) };
    const plan = each.isLeaving ? planRemoval(each) : planService(each);
    return {
      ...subject,
      steps: [...dryRun.play(subject.name, plan).map(shown), ...stepsOnService(each, plan)],
      remarks: [
        ...remarks('unknown', each.observed.failures.map(explain)),
        ...remarks('problem', plan.problems),
        ...remarks('notice', plan.notices),
      ],
    };
  });
  const steps = options.paused ? [] : dryRun.cleanUp().map(shown);
  return [...previews, { kind: 'Shared', name: 'groups and leftovers', steps, remarks: [] }];
}

/** Goes through plans as `execute`, the shared groups' queue and the collector do, against a forecast. */
class DryRun {
  readonly #forecast: Forecast;
  readonly #inputs: SharedGroupInputs;
  /** A group goes only after the rules that refer to it. */
  readonly #cleanups: Step[] = [];

  constructor(inputs: Omit<SharedGroupInputs, 'claimIndex'>) {
    this.#forecast = new Forecast(inputs);
    const { balancers, networkBalancers, targetGroups, groups } = this.#forecast;
    this.#inputs = {
      ...inputs,
      balancers,
      networkBalancers,
      targetGroups,
      groups,
      claimIndex: new ClaimIndex(),
    };
  }

  /** The writes behind the plan, less those that an earlier Service has made for it. */
  play(key: string, plan: Plan): Step[] {
    const { claimIndex, groups } = this.#inputs;
    if (plan.backendsOnly) claimIndex.add(key, plan.ruleClaims);
    else claimIndex.commit(key, plan.ruleClaims);
    return plan.steps.flatMap((step) => {
      const { action } = step;
      if (action.kind === 'create-group' && groups.has(symbolFor(action.name))) return [];
      if (step.role === 'cleanup') {
        this.#cleanups.push(step);
        return step;
      }
      if (action.kind !== 'open') return this.#take([step]);
      const group = groups.get(action.groupId);
      return group ? this.#take(planAdditions(this.#inputs, group, [action])) : [];
    });
  }

  cleanUp(): Step[] {
    const inputs = this.#inputs;
    const revocations = [...inputs.groups.values()]
      .filter((group) => !isManaged(inputs.cloud, group))
      .flatMap((group) => this.#take(planRevocations(inputs, group, true)));
    this.#take(this.#cleanups);
    return [
      ...revocations,
      ...[...inputs.groups.values()].filter((group) => isCollectable(inputs, group)).map(deleteGroup),
      ...[...inputs.targetGroups.values()]
        .filter((group) => isCollectableTargetGroup(inputs, group))
        .map(deleteTargetGroup),
    ];
  }

  #take(steps: Step[]): Step[] {
    for (const { action } of steps) this.#forecast.take(action);
    return steps;
  }
}

function shown({ action, change, disruptive }: Step): PreviewStep {
  return { action, change, disruptive, bookkeeping: change.part === OWN_TAGS };
}

/** The writes to the Service itself. Its condition is left out, since the remarks say the same. */
function stepsOnService({ service, isLeaving }: Case, { ingress, steps }: Plan): PreviewStep[] {
  const resource = 'Service';
  if (isLeaving) {
    const change = { resource, part: 'finalizer', before: FINALIZER };
    const bookkeeping = service.metadata.deletionTimestamp === undefined;
    return [{ action: { kind: 'release-service' }, change, bookkeeping }];
  }

  const writes: PreviewStep[] = [];
  if (!service.metadata.finalizers.includes(FINALIZER)) {
    const change = { resource, part: 'finalizer', after: FINALIZER };
    writes.push({ action: { kind: 'hold-service' }, change, bookkeeping: true });
  }
  const published = service.status.loadBalancer.ingress;
  const isBuilding = steps.some(({ action }) => /^create-(network-)?balancer$/.test(action.kind));
  if (isBuilding || (ingress && !isDeepStrictEqual(ingress, published))) {
    const after = isBuilding ? 'known once the balancer exists' : spell(ingress);
    writes.push({
      action: { kind: 'set-ingress', ingress: isBuilding ? undefined : ingress },
      change: { resource, part: 'address', before: spell(published), after },
      disruptive: published.some(({ hostname, ip }) => {
        const stays = ingress?.some((entry) => (hostname ? entry.hostname === hostname : entry.ip === ip));
        return !stays;
      }),
    });
  }
  return writes;
}

function spell(ingress: readonly LoadBalancerIngress[] = []): string | undefined {
  const entries = ingress.map(({ hostname, ip, ipMode }) => [hostname, ip, ipMode && `(${ipMode})`]);
  return entries.map((entry) => entry.filter(Boolean).join(' ')).join(', ') || undefined;
}
