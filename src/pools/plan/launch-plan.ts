// Launches exactly one instance for a Machine. An attempt is stored before its request is sent, and is closed
// only once it is known to have launched nothing.
import { formatList } from '../../base/lists.ts';
import {
  AWAITING_PREDECESSOR,
  generationOf,
  instanceIdOf,
  isDeleted,
  NO_FREE_ADDRESS,
  openLaunchOf,
  phaseOf,
  PREPARING,
  readyConditionOf,
} from '../api/machines.ts';
import { isOutdated } from '../api/template.ts';
import type { Explanation, Launch, Machine, NodePool } from '../api/types.ts';
import { clientTokenOf } from '../api/ownership.ts';
import {
  isJoinOverdue,
  isoTime,
  stillFailed,
  troubled,
  waiting,
  withStatus,
  type AttemptState,
  type BeforeLaunch,
  type LaunchMeans,
  type MachinePlan,
} from './machine-inputs.ts';
import { choosePlacement } from './placement.ts';

/** How long after an unclear request its instance may still appear. */
export const LATE_INSTANCE_MS = 2 * 60_000;

export function planLaunch(inputs: BeforeLaunch): MachinePlan {
  const { machine, attempt = {} } = inputs;
  const launch = openLaunchOf(machine);
  if (launch && attempt.instance) {
    const found = { ...launch, instanceID: attempt.instance.id, at: isoTime(inputs.now) };
    const phase =
      phaseOf(machine) === 'Failed'
        ? stillFailed(machine)
        : waiting('Booting', 'Launched', `Launched ${found.instanceID}.`);
    return withStatus(phase, { launch: found });
  }
  if (isDeleted(machine)) {
    if (attempt.unclear && attempt.unclear.missingForMs < LATE_INSTANCE_MS)
      return waiting(
        'Terminating',
        'WatchingForInstance',
        'A launch got no clear answer, and its instance may appear for up to 2 minutes.',
      );
    return waiting('Terminating', 'NoInstance', 'It has no instance.', [{ kind: 'remove-finalizer' }]);
  }
  if (phaseOf(machine) === 'Failed') return stillFailed(machine);
  return launch ? continueAttempt(inputs, launch, attempt) : openAttempt(inputs);
}

function continueAttempt(
  inputs: BeforeLaunch,
  launch: Launch,
  { refusal, unclear }: AttemptState,
): MachinePlan {
  const isSurelyMissing = !unclear || unclear.missingForMs >= LATE_INSTANCE_MS;
  // A refused repeat says nothing about the first request.
  if (refusal !== undefined && isSurelyMissing)
    return withStatus(waiting('Pending', PREPARING, refusal), { launch: { ...launch, refusal } });
  if (isJoinOverdue(inputs, launch)) {
    const message = `No instance appeared within the joinTimeout. ${readyConditionOf(inputs.machine)?.message ?? ''}`;
    return troubled('Failed', { reason: 'LaunchTimeout', message });
  }
  if (unclear && !unclear.mayRepeat)
    return waiting(
      'Launching',
      'LaunchUnclear',
      'The launch got no clear answer, so its instance is being looked for.',
    );
  return sending(launch);
}

function openAttempt(inputs: BeforeLaunch): MachinePlan {
  const { cluster, machine, pool, means, machines, now } = inputs;
  if (!pool || isDeleted(pool) || !means) {
    const message = `The NodePool ${machine.spec.pool} ${pool ? 'is being deleted' : 'does not exist. Create it, or delete this Machine'}.`;
    return troubled('Pending', { reason: 'PoolNotFound', message });
  }
  const { pool: poolName, slot } = machine.spec;
  const predecessors = machines.filter(
    (other) =>
      other.spec.pool === poolName && other.spec.slot === slot && generationOf(other) < generationOf(machine),
  );
  const preferredZone =
    machine.status?.preferredZone ?? predecessors.flatMap((each) => openLaunchOf(each)?.zone ?? [])[0];
  const pending = (plan: MachinePlan): MachinePlan => withStatus(plan, { preferredZone });

  if (!('references' in means)) return pending(troubled('Pending', means));
  const awaited = predecessorsInTheWay(pool, means, predecessors).map(({ metadata }) => metadata.name);
  if (awaited.length > 0)
    return pending(waiting('Pending', AWAITING_PREDECESSOR, `${formatList(awaited)} must be gone first.`));
  const placement =
    whyNoAddress(pool, means, machines) ?? choosePlacement(pool, means, machines, preferredZone);
  if ('reason' in placement) return pending(troubled('Pending', placement));

  const attempt = (machine.status?.launch?.attempt ?? 0) + 1;
  const { image, securityGroupIDs } = means.references;
  const launch: Launch = {
    attempt,
    at: isoTime(now),
    api: means.api,
    clientToken: clientTokenOf(cluster, machine.metadata.uid, attempt),
    template: pool.spec.template,
    credentialsSecret: pool.spec.credentials?.secretName,
    ...placement,
    imageID: image.id,
    rootDevice: image.rootDevice,
    securityGroupIDs,
  };
  return withStatus(sending(launch), { launch, preferredZone });
}

/** Whatever the surge, instances that cannot be terminated must not pile up. */
function predecessorsInTheWay(
  { spec }: NodePool,
  { references }: LaunchMeans,
  predecessors: readonly Machine[],
): Machine[] {
  const leaving = predecessors.filter(isDeleted);
  if (spec.maxSurge > 0) return leaving.length > 1 ? leaving : [];
  const subnetIds = references.subnets.map(({ id }) => id);
  return predecessors.filter((machine) => {
    const launch = openLaunchOf(machine);
    return isDeleted(machine) || (launch !== undefined && isOutdated(launch, spec.template, subnetIds));
  });
}

function sending(launch: Launch): MachinePlan {
  const message = `Launching ${launch.instanceType} in ${launch.zone}.`;
  return waiting('Launching', 'Launching', message, [{ kind: 'launch-instance', launch }]);
}

/** Each instance that is yet to get its address counts against those that are free. */
function whyNoAddress(
  { spec }: NodePool,
  { publicIps }: LaunchMeans,
  machines: readonly Machine[],
): Explanation | undefined {
  const ipPool = spec.template.publicIPPool;
  if (ipPool === undefined) return undefined;
  const awaiting = machines.filter(
    (machine) =>
      openLaunchOf(machine)?.template.publicIPPool === ipPool &&
      ['Launching', 'Booting'].includes(phaseOf(machine)) &&
      !publicIps.some(({ instanceId }) => instanceId !== undefined && instanceId === instanceIdOf(machine)),
  );
  if (publicIps.filter(({ inUse }) => !inUse).length > awaiting.length) return undefined;
  const message = `The IP pool ${JSON.stringify(ipPool)} has no free address: it holds ${publicIps.length}. Add one, or set maxSurge to 0.`;
  return { reason: NO_FREE_ADDRESS, message };
}
