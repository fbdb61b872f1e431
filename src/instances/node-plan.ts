import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../base/errors.ts';
import { hasTaint, type Node, type NodeAddress, type Taint, UNINITIALIZED_TAINT } from '../kube/objects.ts';
import { nodeAddresses } from './addresses.ts';
import type { InstanceMetadata } from './instances-v2.ts';
import { isLabelKey, isLabelValue, LABEL_FORM } from '../kube/label-syntax.ts';
import { copiesOfBetaLabels, type DesiredLabels, hasStandardLabel, standardLabels } from './labels.ts';
import type { Warning } from './warnings.ts';

/** What the node controller would write. Whatever is already right is absent. */
export interface NodePlan {
  readonly addresses?: readonly NodeAddress[];
  readonly labels?: DesiredLabels;
  /** The spec that ends initialisation. */
  readonly initialize?: { readonly providerID: string; readonly taints: readonly Taint[] };
  readonly warnings: readonly Warning[];
}

/** `metadata` is what `InstancesV2.instanceMetadata` gave, or the UserError with which it refused. */
export function planNode(node: Node, metadata: InstanceMetadata | UserError): NodePlan {
  const isNew = hasTaint(node, UNINITIALIZED_TAINT);
  const fromBeta = copiesOfBetaLabels(node.metadata.labels);
  if (metadata instanceof UserError) {
    return withWarning(isNew ? { warnings: [] } : planLabels(node, fromBeta), metadata);
  }

  // A Node that no cloud controller has initialised did not ask for labels.
  const wantsLabels = isNew || hasStandardLabel(node.metadata.labels);
  const labels = planLabels(
    node,
    wantsLabels ? { ...fromBeta, ...metadata.additionalLabels, ...standardLabels(metadata) } : {},
  );
  try {
    const addresses = nodeAddresses(node, metadata.nodeAddresses);
    const taints = node.spec.taints.filter(({ key }) => key !== UNINITIALIZED_TAINT);
    return {
      ...labels,
      ...(!isDeepStrictEqual(addresses, node.status.addresses) && { addresses }),
      ...(isNew && { initialize: { providerID: metadata.providerID, taints } }),
    };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return withWarning(isNew ? { warnings: [] } : labels, error);
  }
}

export function planLabels(node: Pick<Node, 'metadata'>, desired: DesiredLabels): NodePlan {
  const current = new Map(Object.entries(node.metadata.labels));
  const labels: Record<string, string | null> = {};
  const warnings: Warning[] = [];
  for (const [key, value] of Object.entries(desired)) {
    if ((current.get(key) ?? null) === value) continue;
    if (value === null || (isLabelKey(key) && isLabelValue(value))) labels[key] = value;
    else warnings.push(invalidLabel(key, value));
  }
  return Object.keys(labels).length > 0 ? { labels, warnings } : { warnings };
}

function invalidLabel(key: string, value: string): Warning {
  return {
    reason: 'InvalidLabel',
    message:
      `The label ${JSON.stringify(`${key}=${value}`)} was not set, because a label's name and value must each be ` +
      `${LABEL_FORM}. Change the instance tag or the template that it comes from.`,
  };
}

function withWarning(plan: NodePlan, { reason, message }: UserError): NodePlan {
  return { ...plan, warnings: [...plan.warnings, { reason, message }] };
}
