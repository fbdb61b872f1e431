// Takes a Machine from its launch to a Ready Node, and notices when its instance is gone.
import { without } from '../../base/lists.ts';
import { providerIdOf } from '../../cloud/identity/provider-id.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import type { Node, NodeAddress } from '../../kube/objects.ts';
import { phaseOf } from '../api/machines.ts';
import { nodeLabelsOf } from '../api/template.ts';
import { POOL_LABEL, type Launch, type Template } from '../api/types.ts';
import { isWorking, whyNotWorking } from '../api/node-index.ts';
import { instanceTagsOf, isInstanceOf } from '../api/ownership.ts';
import {
  isJoinOverdue,
  isoTime,
  RUNNING,
  stillFailed,
  troubled,
  waiting,
  withStatus,
  type AfterLaunch,
  type MachinePlan,
  type MachineStep,
} from './machine-inputs.ts';

export function planRunning(inputs: AfterLaunch): MachinePlan {
  const { cluster, machine, instance, instanceId, node } = inputs;
  const phase = phaseOf(machine);
  if (phase === 'Failed') return stillFailed(machine);
  if (instance && !isInstanceOf(cluster, machine, instance)) {
    const message = `Neither the client token nor the tags of ${instanceId} name this Machine, so it is left alone. Delete the Machine.`;
    return troubled(phase === 'Booting' || machine.status?.launch ? phase : 'Pending', {
      reason: 'ForeignInstance',
      message,
    });
  }
  if (instance?.state === 'terminated')
    return troubled('Failed', { reason: 'InstanceTerminated', message: `${instanceId} is terminated.` });
  if (inputs.isConfirmedAbsent)
    return troubled('Failed', {
      reason: 'InstanceGone',
      message: `The cloud no longer lists ${instanceId}.`,
    });

  const launch = machine.status?.launch ?? (instance && restoredLaunch(inputs, instance));
  const steps = [
    ...planProviderId(inputs),
    ...(instance && launch ? planInstance(inputs, instance, launch) : []),
  ];
  if (instance && node) steps.push(...planNode(inputs, node, launch?.template));
  if (node && machine.status?.bootstrap?.hasToken) steps.push({ kind: 'delete-bootstrap-token' });
  const status = {
    launch,
    nodeName: node?.metadata.name,
    ...(instance && { addresses: addressesOf(instance) }),
  };
  const plan = judge(inputs, launch, steps);
  return withStatus({ ...plan, steps: plan.status.phase === 'Failed' ? [] : steps }, status);
}

function judge(inputs: AfterLaunch, launch: Launch | undefined, steps: readonly MachineStep[]): MachinePlan {
  const { machine, pool, instance, instanceId, node } = inputs;
  const isRestored = !launch || launch.attempt === 0;
  const ran = isRestored || phaseOf(machine) === 'Running';
  const hasJoinedNow =
    isWorking(node) && instance !== undefined && !steps.some(({ kind }) => kind === 'update-node');
  if (ran ? isWorking(node) : hasJoinedNow) {
    const isComplete = !inputs.lacksPublicIp && !steps.some(({ kind }) => kind === 'tag-instance');
    return isComplete
      ? waiting('Running', RUNNING, `The Node ${node?.metadata.name ?? ''} is Ready.`)
      : waiting('Running', 'InstanceIncomplete', `${instanceId} is yet to get its tags or its public IP.`);
  }

  const state = `${instanceId} is ${instance?.state ?? 'not listed'}`;
  const ofNode = node
    ? `its Node ${node.metadata.name} ${whyNotWorking(node) ?? 'is Ready'}`
    : 'no Node has its ID';
  if (ran)
    return troubled('Running', {
      reason: node ? 'NodeNotReady' : 'NodeMissing',
      message: `${state}, and ${ofNode}.`,
    });
  if (isWorking(node))
    return waiting('Booting', 'WaitingForNode', `${state}, and its Node is yet to get the pool's labels.`);
  if (!isJoinOverdue(inputs, launch)) return waiting('Booting', 'WaitingForNode', `${state}, and ${ofNode}.`);
  const message =
    `After ${pool?.spec.joinTimeout ?? 'the joinTimeout'}, ${state}, and ${ofNode}. Check this Machine's events, the image, the user data, ` +
    'the way to the API server, and that the kubelet has --cloud-provider=external.';
  return troubled('Failed', { reason: 'JoinTimeout', message });
}

function planProviderId({ machine, instanceId }: AfterLaunch): MachineStep[] {
  const zone = machine.status?.launch?.zone;
  if (machine.spec.providerID || !zone) return [];
  return [{ kind: 'set-provider-id', providerID: providerIdOf({ zone, id: instanceId }) }];
}

function planInstance(
  { cluster, machine, lacksPublicIp }: AfterLaunch,
  instance: Instance,
  { template }: Launch,
): MachineStep[] {
  const { id: instanceId, state } = instance;
  const steps: MachineStep[] = [];
  if (state === 'shutting-down') return steps;
  // A value that someone has changed since is left as it is.
  const tags = new Map(
    [...instanceTagsOf(cluster, machine, template)].filter(([key]) => !instance.tags.has(key)),
  );
  if (tags.size > 0) steps.push({ kind: 'tag-instance', instanceId, tags });
  if (lacksPublicIp && template.publicIPPool && state === 'running')
    steps.push({ kind: 'link-public-ip', instanceId, ipPool: template.publicIPPool });
  return steps;
}

/** Taints are added only while the Node joins, since something may be meant to lift them. */
function planNode({ machine }: AfterLaunch, node: Node, template: Template | undefined): MachineStep[] {
  const wanted = Object.entries(nodeLabelsOf(machine.spec.pool, template));
  const labels = Object.fromEntries(wanted.filter(([key, value]) => node.metadata.labels[key] !== value));
  const isJoining =
    phaseOf(machine) === 'Booting' && (POOL_LABEL in labels || machine.status?.nodeName === undefined);
  const missing = without(
    isJoining ? (template?.taints ?? []) : [],
    node.spec.taints,
    ({ key, effect }) => `${key}:${effect}`,
  );
  if (missing.length > 0)
    return [{ kind: 'update-node', node, labels, taints: [...node.spec.taints, ...missing] }];
  return Object.keys(labels).length > 0 ? [{ kind: 'update-node', node, labels }] : [];
}

/** A Machine that was restored without its status counts as launched from the template as it is now. */
function restoredLaunch({ pool, now }: AfterLaunch, instance: Instance): Launch | undefined {
  if (!pool) return undefined;
  return {
    attempt: 0,
    at: isoTime(now),
    api: 'compute',
    clientToken: instance.clientToken ?? '',
    template: pool.spec.template,
    credentialsSecret: pool.spec.credentials?.secretName,
    instanceType: instance.type,
    zone: instance.zone,
    subnetID: instance.subnetId ?? '',
    imageID: '',
    rootDevice: '',
    securityGroupIDs: instance.groupIds,
  };
}

function addressesOf({ privateIp, publicIp }: Instance): NodeAddress[] {
  return Object.entries({ InternalIP: privateIp, ExternalIP: publicIp }).flatMap(([type, address]) =>
    address ? { type, address } : [],
  );
}
