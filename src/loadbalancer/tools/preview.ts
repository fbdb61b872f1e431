import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../base/context.ts';
import { sortBy } from '../../base/lists.ts';
import { type Preview, type PreviewStep, remarks } from '../../base/preview.ts';
import { keyOf, type LoadBalancerIngress } from '../../kube/objects.ts';
import { FINALIZER, isPaused } from '../mode.ts';
import { planService } from '../plan/plan.ts';
import { planRemoval } from '../plan/removal.ts';
import type { Plan } from '../plan/steps.ts';
import { explain } from '../reconcile/status.ts';
import { DryRun } from './dry-run.ts';
import { type Case, observeAll, type Scope } from './observe-all.ts';

const PAUSED = { reason: 'Paused', message: 'Nothing is changed or deleted while the Service is paused.' };

/** What the service controller would do: for each Service, and then in the groups that they share. */
export async function previewServices(ctx: Context, scope: Scope): Promise<Preview[]> {
  const { cloud, options } = scope;
  const cases = sortBy(await observeAll(ctx, scope), ({ service }) => [keyOf(service)]);
  const reconciled = new Set(cases.map(({ service }) => keyOf(service)));
  const dryRun = new DryRun({
    cloud,
    ...cloud.inventory.snapshot(),
    isReconciled: (key) => reconciled.has(key),
  });

  const previews = cases.map((each): Preview => {
    const subject = { kind: 'Service', name: keyOf(each.service) } as const;
    if (isPaused(each.service, cloud.profile.balancing, options))
      return { ...subject, steps: [], remarks: remarks('notice', [PAUSED]) };
    const plan = each.isLeaving ? planRemoval(each) : planService(each);
    return {
      ...subject,
      steps: [...dryRun.play(subject.name, plan), ...stepsOnService(each, plan)],
      remarks: [
        ...remarks('unknown', each.observed.failures.map(explain)),
        ...remarks('problem', plan.problems),
        ...remarks('notice', plan.notices),
      ],
    };
  });
  const steps = options.paused ? [] : dryRun.cleanUp();
  return [...previews, { kind: 'Shared', name: 'groups and leftovers', steps, remarks: [] }];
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
