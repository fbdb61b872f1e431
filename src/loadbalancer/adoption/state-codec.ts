import { digest } from '../../base/digest.ts';
import { sortBy } from '../../base/lists.ts';
import type { AnyBalancer, TargetGroup, TargetHealthCheck } from '../../cloud/model/network-balancers.ts';
import type {
  BalancerSpec,
  HealthCheck,
  Listener,
  SecurityGroup,
  TagChange,
  Tags,
} from '../../cloud/model/resources.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';
import type { Service } from '../../kube/objects.ts';
import type { RawAnnotation } from '../spec/spelling.ts';

// Stored state is a set of short entries, kept in tags or in a condition. Releases have stored these keys and
// digests, so none may change: docs/architecture.md gives the format.

/** A resource's own state. */
export const STATE_TAG = `${OWN_TAG_PREFIX}memory`;
/** On a Service's own group: the state of its balancers, where their own tags cannot hold it. */
export const BALANCER_STATE_TAG = `${OWN_TAG_PREFIX}balancer`;
/** In a Service's status: what neither can hold. */
export const STATE_CONDITION = `${OWN_TAG_PREFIX}State`;

/** On a balancer that its Service has left behind on purpose, or else on the group that records it. */
export const RETAINED_TAG = `${OWN_TAG_PREFIX}retained`;

/** The value of that tag if a successor took over. Otherwise it is `true`. */
export const REPLACED = 'replaced';

/** In all stored state, so that it is never empty and a later release can tell the format. */
export const FORMAT = 'v1';

/** Entries without a digest. */
export const ADOPTED = 'adopted';
export const BY_CLIENT = 'by-client';
export const CHOSEN_IP = 'ip';
export const DEFAULT_NAME = 'default-name';
export const UNREAD_ATTRIBUTES = 'unread-attributes';

/** The start of each kind of entry that is looked for by its kind. */
export const PREFIX = {
  certificate: 'c:',
  attribute: 'a:',
  count: 'n:',
  tagKey: 't:',
  balancer: 'lb:',
  address: 'dns:',
  creation: 'new:',
  targetGroup: 'tg:',
  retained: 'kept:',
  /** Before each entry that is about the successor, during a replacement. */
  ofSuccessor: 'next/',
} as const;

const MAX_TAG_VALUE_LENGTH = 255;

export type Entries = ReadonlySet<string>;

export const NO_ENTRIES: Entries = new Set();

export function readEntries(tags: Tags, key = STATE_TAG): Entries {
  return new Set(keysOf(tags, key).flatMap((part) => tags.get(part)?.split(' ').filter(Boolean) ?? []));
}

/** The change that makes the tags hold exactly these entries. They spill into `<key>.2`, `<key>.3` and so on. */
export function writeEntries(tags: Tags, entries: Iterable<string>, key = STATE_TAG): TagChange {
  const values: string[] = [];
  for (const entry of [...new Set(entries)].sort()) {
    const last = values.at(-1);
    if (last === undefined || last.length + 1 + entry.length > MAX_TAG_VALUE_LENGTH) values.push(entry);
    else values[values.length - 1] = `${last} ${entry}`;
  }
  const wanted = new Map(values.map((value, index) => [index === 0 ? key : `${key}.${index + 1}`, value]));
  return {
    set: new Map([...wanted].filter(([part, value]) => tags.get(part) !== value)),
    remove: keysOf(tags, key).filter((part) => !wanted.has(part)),
  };
}

function keysOf(tags: Tags, key: string): string[] {
  return [...tags.keys()].filter((part) => part === key || part.startsWith(`${key}.`));
}

export function entriesInGroup({ tags }: SecurityGroup): Entries {
  return tags.has(BALANCER_STATE_TAG) ? readEntries(tags, BALANCER_STATE_TAG) : NO_ENTRIES;
}

/** As they are written. */
export function rawEntriesInStatus({ status }: Service): string[] {
  return (
    status.conditions
      .find(({ type }) => type === STATE_CONDITION)
      ?.message?.split(' ')
      .filter(Boolean) ?? []
  );
}

/** Those about all the Service's balancers, a successor too. */
export function entriesInStatus(service: Service): Entries {
  const raw = rawEntriesInStatus(service);
  return raw.length > 0 ? new Set(raw.map((entry) => entry.replace(PREFIX.ofSuccessor, ''))) : NO_ENTRIES;
}

export function ofKind(entries: Entries, ...prefixes: string[]): string[] {
  return [...entries].filter((entry) => prefixes.some((prefix) => entry.startsWith(prefix)));
}

/** Whether we have stored state on the resource. A predecessor's has none. */
export function isKnownToUs({ tags }: { readonly tags: Tags }): boolean {
  return tags.has(STATE_TAG);
}

/** This annotation and value are not applied, because the predecessor ignored them. */
export function suppressedEntry({ key, raw }: RawAnnotation): string {
  return `h:${digest(key, raw)}`;
}

/** We set a tag with this key. */
export function tagKeyEntry(key: string): string {
  return PREFIX.tagKey + digest(key);
}

/** These user tags have been written to resources whose tags cannot be read. */
export function userTagsEntry(tags: Tags): string {
  return `u:${digest(sortBy(tags, ([key]) => [key]))}`;
}

/** In a group: the balancer of this name is the Service's, if the group is attached to it. */
export function balancerEntry({ name }: { readonly name: string }): string {
  return PREFIX.balancer + digest(name);
}

/** In a status: the balancer with this address is the Service's. */
export function addressEntry({ dnsName }: AnyBalancer): string {
  return PREFIX.address + digest(dnsName.toLowerCase());
}

/** In a status: the balancer with this address has been replaced and retained, and is no longer the Service's. */
export function retainedEntry({ dnsName }: AnyBalancer): string {
  return PREFIX.retained + digest(dnsName.toLowerCase());
}

/** This balancer is the successor of the one that `outrigger.ccm/adopt` names. */
export function replacedEntry(name: string): string {
  return `r:${digest(name)}`;
}

/** In a status: we were about to create exactly this, with the Service's own node ports, under a free name. */
export function creationEntry({ name, subnetIds, listeners }: BalancerSpec): string {
  const ports = listeners.map(({ port, backendPort, certificate }) =>
    [port, backendPort, certificate].join(),
  );
  return PREFIX.creation + digest(name, subnetIds.toSorted(), ports.sort());
}

/** In a status: the target group of this name is the Service's. */
export function targetGroupEntry({ name }: { readonly name: string }): string {
  return PREFIX.targetGroup + digest(name);
}

// What follows is hashed into stored entries. It reads like display text, but is a frozen format.

export function encodeListener({ protocol, port, backendProtocol, backendPort }: Listener): string {
  return `${protocol} ${port} to ${backendProtocol} ${backendPort}`;
}

export function encodeHealthCheck(check: HealthCheck | TargetHealthCheck): string {
  const target = 'target' in check ? check.target : `${check.protocol}:${check.port}${check.path ?? ''}`;
  const thresholds = `${check.healthyThreshold} up, ${check.unhealthyThreshold} down`;
  return `${target} every ${check.intervalSeconds} s (timeout ${check.timeoutSeconds} s, ${thresholds})`;
}

export function encodeTagsOf(resource: AnyBalancer | TargetGroup | SecurityGroup): string {
  const noun = 'kind' in resource ? 'load balancer' : 'rules' in resource ? 'security group' : 'target group';
  return `tags of ${noun} ${resource.name}`;
}
