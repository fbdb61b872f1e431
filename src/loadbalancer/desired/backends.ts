import { mention, unique } from '../../base/lists.ts';
import type { Instance } from '../../cloud/model.ts';
import type { Member } from '../inputs.ts';
import type { Draft } from './draft.ts';

export interface Backends {
  /** Those that should get traffic. */
  readonly instances: readonly Instance[];
  /** Those that get traffic today, and go on getting it until a read leaves no doubt. */
  readonly undecidedIds: ReadonlySet<string>;
  /** Whether a quota leaves no room for more. */
  readonly isCapped?: boolean;
}

export function registeredIdsOf({ serving, observed }: Draft): ReadonlySet<string> {
  const classic = serving.flatMap((live) => (live.kind === 'classic' ? live.instanceIds : []));
  return new Set([...classic, ...[...observed.targets.values()].flat()]);
}

export function desireBackends(draft: Draft): Backends {
  const registeredIds = registeredIdsOf(draft);
  const { site, settings, observed, findings } = draft;
  // With a selector that cannot be read, Nodes may leave but none may join.
  const isClosed = settings.doubted.has('nodeLabels') && findings.refusals.length > 0;
  const selector = [...(settings.nodeLabels ?? [])];
  const instances: Instance[] = [];
  const [unmatched, untagged]: [string[], string[]] = [[], []];

  const staying = observed.fleet.members.filter(({ excluded }) => !excluded);
  const selected = staying.filter((member) => isSelected(member, selector));
  for (const { name, location } of selected) {
    if (location.kind === 'unmatched') unmatched.push(name);
    if (location.kind !== 'found' || isEnding(location.instance)) continue;

    const { instance } = location;
    const isTagged = site.cluster.owns(instance.tags);
    if (registeredIds.has(instance.id) || (isTagged && !isClosed)) instances.push(instance);
    else if (!isTagged) untagged.push(name);
  }

  if (unmatched.length > 0) {
    findings.notice(
      'NodesLeftOut',
      `No instance matches the Nodes ${mention(unmatched.sort())}: see their events.`,
    );
  }
  if (untagged.length > 0) {
    const [tag = ''] = site.cluster.ownerTags().keys();
    findings.notice(
      'NodesLeftOut',
      `The Nodes ${mention(untagged.sort())} get no traffic: give their instances the tag ${tag}.`,
    );
  }
  if (instances.length === 0) {
    findings.notice('UnAvailableLoadBalancer', 'There are no available nodes for LoadBalancer');
  }
  const registeredAmong = (members: readonly Member[]): Set<string> =>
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

function instanceIdOf({ location }: Member): string | undefined {
  if (location.kind === 'absent') return location.instanceId;
  return location.kind === 'found' && !isEnding(location.instance) ? location.instance.id : undefined;
}

function isSelected({ labels }: Member, selector: readonly [string, string][]): boolean {
  return selector.every(
    ([key, value]) => Object.hasOwn(labels, key) && (value === '' || labels[key] === value),
  );
}

function isEnding({ state }: Instance): boolean {
  return state === 'terminated' || state === 'shutting-down';
}
