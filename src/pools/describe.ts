// Steps in words, for logs and `outrigger plan`.
import { formatList } from '../base/lists.ts';
import { verbOf, type PreviewStep } from '../base/preview.ts';
import { keyOf } from '../kube/objects.ts';
import type { MachineStep } from './plan/machine-inputs.ts';
import type { PoolStep } from './plan/pool-plan.ts';

const finalizer = (kind: string, resource: string): PreviewStep => ({
  action: { kind },
  change: { resource, part: 'finalizer', ...(kind === 'add-finalizer' ? { after: '' } : { before: '' }) },
  bookkeeping: true,
});

export function describePoolStep(step: PoolStep): PreviewStep {
  if (!('machine' in step)) return finalizer(step.kind, 'NodePool');
  const { kind, machine, why } = step;
  const { name } = machine.metadata;
  const change = {
    resource: `Machine ${name}`,
    ...(kind === 'create-machine' ? { after: why } : { before: why }),
  };
  return { action: { kind, name }, change };
}

export function describeMachineStep(step: MachineStep): PreviewStep {
  const { kind } = step;
  switch (step.kind) {
    case 'add-finalizer':
    case 'remove-finalizer':
      return finalizer(kind, 'Machine');
    case 'set-provider-id':
      return {
        action: step,
        change: { resource: 'Machine', part: 'providerID', after: step.providerID },
        bookkeeping: true,
      };
    case 'delete-bootstrap-token':
      return { action: step, change: { resource: 'bootstrap token', before: '' } };
    case 'launch-instance': {
      const { instanceType, imageID, subnetID, zone } = step.launch;
      const after = `${instanceType} from ${imageID} in ${subnetID} (${zone})`;
      return {
        action: { kind, instanceType, imageID, subnetID, zone },
        change: { resource: 'instance', after },
      };
    }
    case 'tag-instance':
      return {
        action: step,
        change: {
          resource: `instance ${step.instanceId}`,
          part: 'tags',
          after: formatList([...step.tags.keys()]),
        },
      };
    case 'link-public-ip':
      return {
        action: step,
        change: {
          resource: `instance ${step.instanceId}`,
          part: 'public IP',
          after: `one from the pool ${step.ipPool}`,
        },
      };
    case 'terminate-instance':
      return { action: step, change: { resource: `instance ${step.instanceId}`, before: '' } };
    case 'update-node':
    case 'cordon-node':
    case 'delete-node': {
      const { name } = step.node.metadata;
      const part = kind === 'update-node' ? "the pool's labels and taints" : 'cordon';
      return {
        action: { kind, name },
        change: {
          resource: `Node ${name}`,
          ...(kind === 'delete-node' ? { before: '' } : { part, after: '' }),
        },
      };
    }
    case 'evict-pod':
      return {
        action: { kind, name: keyOf(step.pod) },
        change: { resource: `pod ${keyOf(step.pod)}`, before: 'by eviction' },
      };
  }
}

export function logLineOf({ change }: PreviewStep): string {
  const { resource, part, before, after } = change;
  const isAdded = verbOf(change) === 'create';
  const subject = part
    ? `${isAdded ? 'add' : 'remove'} ${part} ${isAdded ? 'to' : 'from'} ${resource}`
    : `${verbOf(change)} ${resource}`;
  return [subject, after ?? before].filter(Boolean).join(': ');
}
