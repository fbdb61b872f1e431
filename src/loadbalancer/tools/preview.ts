import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../base/context.ts';
import { sortBy } from '../../base/lists.ts';
import { type Preview, type PreviewStep, type Remark, remarks } from '../../base/preview.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import { keyOf, type LoadBalancerIngress, type Service } from '../../kube/objects.ts';
import { checkSpec, evaluate } from '../evaluate.ts';
import { type BalancerOptions, type Inputs, NOTHING_OBSERVED } from '../observe/inputs.ts';
import { FINALIZER } from '../spec/mode.ts';
import { explain } from '../status/status.ts';
import { createdBy, type Plan } from '../steps/steps.ts';
import { DryRun } from './dry-run.ts';
import { observeAll, type Scope } from './observe-all.ts';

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
    const plan = evaluate(each);
    // Backends that wait for a successor go in the end. The notice says that they wait.
    const whole = plan.awaitsHealth
      ? evaluate({ ...each, observed: { ...each.observed, isOverdue: true } })
      : plan;
    return {
      ...subject,
      steps: [
        ...dryRun.apply(subject.name, whole),
        ...stepsOnService(each, plan),
        ...laterSteps(dryRun, subject.name, whole),
      ],
      remarks: [
        ...remarks('unknown', each.intent === 'pause' ? [] : each.observed.failures.map(explain)),
        ...remarks('problem', plan.problems),
        ...remarks('notice', plan.notices),
        ...remarks(
          'notice',
          plan.replacement ? [{ reason: plan.replacement.stage, message: plan.replacement.message }] : [],
        ),
      ],
    };
  });
  const steps = options.paused ? [] : dryRun.cleanUp();
  return [...previews, { kind: 'Shared', name: 'groups and leftovers', steps, remarks: [] }];
}

/** What is wrong with a Service, as far as that can be told without the cloud. */
export function lintService(cloud: CloudInfo, options: BalancerOptions, service: Service): Remark[] {
  const { problems, notices } = checkSpec({
    intent: 'ensure',
    cloud,
    options,
    service,
    observed: NOTHING_OBSERVED,
  });
  return [...remarks('problem', problems), ...remarks('notice', notices)];
}

/** The rest of a replacement, which follows once the new address is published and the overlap is over. */
function laterSteps(dryRun: DryRun, key: string, plan: Plan): PreviewStep[] {
  const { later } = plan.replacement ?? {};
  return later ? dryRun.apply(key, { ...plan, ...later }) : [];
}

/** The writes to the Service itself. Its condition is left out, since the remarks say the same. */
function stepsOnService({ service, intent }: Inputs, plan: Plan): PreviewStep[] {
  const { ingress } = plan.replacement?.later ?? plan;
  const resource = 'Service';
  if (intent === 'pause') return [];
  if (intent === 'delete') {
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
  const isBuilding = createdBy(plan).length > 0;
  if (isBuilding || (ingress && !isDeepStrictEqual(ingress, published))) {
    const after = isBuilding ? 'known once the balancer exists' : formatIngress(ingress);
    writes.push({
      action: { kind: 'set-ingress', ingress: isBuilding ? undefined : ingress },
      change: { resource, part: 'address', before: formatIngress(published), after },
      // A balancer that is replaced goes on serving at its address.
      disruptive:
        !plan.replacement &&
        published.some(({ hostname, ip }) => {
          const stays = ingress?.some((entry) => (hostname ? entry.hostname === hostname : entry.ip === ip));
          return !stays;
        }),
    });
  }
  return writes;
}

function formatIngress(ingress: readonly LoadBalancerIngress[] = []): string | undefined {
  const entries = ingress.map(({ hostname, ip, ipMode }) => [hostname, ip, ipMode && `(${ipMode})`]);
  return entries.map((entry) => entry.filter(Boolean).join(' ')).join(', ') || undefined;
}
