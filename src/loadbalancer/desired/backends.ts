import { formatList, unique } from '../../base/lists.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import type { BackendNode } from '../inputs.ts';
import type { PlanContext } from './context.ts';

export interface Backends {
  /** Those that should get traffic. */
  readonly instances: readonly Instance[];
  /** Those that get traffic today, and go on getting it until a read leaves no doubt. */
  readonly undecidedIds: ReadonlySet<string>;
  /** Whether a quota leaves no room for more. */
  readonly isCapped?: boolean;
}

export function registeredIdsOf({ serving, observed }: PlanContext): ReadonlySet<string> {
  const classic = serving.flatMap((live) => (live.kind === 'classic' ? live.instanceIds : []));
  return new Set([...classic, ...[...observed.targets.values()].flat()]);
}

export function desireBackends(context: PlanContext): Backends {
  const registeredIds = registeredIdsOf(context);
  const { cloud, settings, observed, diagnostics } = context;
  // With a selector that cannot be read, Nodes may leave but none may join.
  const isClosed = settings.invalid.has('nodeLabels') && diagnostics.refusals.length > 0;
  const selector = [...(settings.nodeLabels ?? [])];
  const instances: Instance[] = [];
  const [unmatched, untagged]: [string[], string[]] = [[], []];

  const staying = observed.nodeSet.members.filter(({ excluded }) => !excluded);
  const selected = staying.filter((member) => isSelected(member, selector));
  for (const { name, location } of selected) {
    if (location.kind === 'unmatched') unmatched.push(name);
    if (location.kind !== 'found' || isEnding(location.instance)) continue;

    const { instance } = location;
    const isTagged = cloud.cluster.owns(instance.tags);
    if (registeredIds.has(instance.id) || (isTagged && !isClosed)) instances.push(instance);
    else if (!isTagged) untagged.push(name);
  }

  if (unmatched.length > 0) {
    diagnostics.notice(
      'NodesLeftOut',
      `No instance matches the Nodes ${formatList(unmatched.sort())}: see their events.`,
    );
  }
  if (untagged.length > 0) {
    const [tag = ''] = cloud.cluster.ownerTags().keys();
    diagnostics.notice(
      'NodesLeftOut',
      `The Nodes ${formatList(untagged.sort())} get no traffic: give their instances the tag ${tag}.`,
    );
  }
  if (instances.length === 0) {
    diagnostics.notice('UnAvailableLoadBalancer', 'There are no available nodes for LoadBalancer');
  }
  const registeredAmong = (members: readonly BackendNode[]): Set<string> =>
    new Set(members.flatMap((member) => instanceIdOf(member) ?? []).filter((id) => registeredIds.has(id)));
  const unlisted = selected.filter(({ location }) => location.kind === 'absent');
  const undecidedIds = registeredAmong(unlisted);
  // Nodes that a selector drops must not go while a read leaves out all that are to replace them.
  const hasNoSuccessor = unlisted.length > 0 && instances.length + undecidedIds.size === 0;
  return {
    instances: unique(instances, ({ id }) => id),
    undecidedIds: hasNoSuccessor ? registeredAmong(staying) : undecidedIds,
  };
}

function instanceIdOf({ location }: BackendNode): string | undefined {
  if (location.kind === 'absent') return location.instanceId;
  return location.kind === 'found' && !isEnding(location.instance) ? location.instance.id : undefined;
}

function isSelected({ labels }: BackendNode, selector: readonly [string, string][]): boolean {
  return selector.every(
    ([key, value]) => Object.hasOwn(labels, key) && (value === '' || labels[key] === value),
  );
}

function isEnding({ state }: Instance): boolean {
  return state === 'terminated' || state === 'shutting-down';
}
