import { createHash } from 'node:crypto';
import type { AnyBalancer, TargetGroup, TargetHealthCheck } from '../../cloud/model/network-balancers.ts';
import type { HealthCheck, Listener, SecurityGroup, TagChange, Tags } from '../../cloud/model/resources.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';

// What we must remember about a resource is a set of short words in its tags. Released versions have stored
// these keys and digests, so neither may change: docs/architecture.md gives the format.

/** On what we own. */
export const STATE_TAG = `${OWN_TAG_PREFIX}memory`;

const MAX_TAG_VALUE_LENGTH = 255;

export type Entries = ReadonlySet<string>;

export function digest(...deps: unknown[]): string {
  const hash = createHash('sha256').update(JSON.stringify(deps)).digest();
  return hash.readBigUInt64BE().toString(36).padStart(10, '0').slice(-10);
}

export function readEntries(tags: Tags, key = STATE_TAG): Entries {
  return new Set(keysOf(tags, key).flatMap((part) => tags.get(part)?.split(' ').filter(Boolean) ?? []));
}

/** The change that makes the tags hold exactly these words. They spill into `<key>.2`, `<key>.3` and so on. */
export function writeEntries(tags: Tags, entries: Iterable<string>, key = STATE_TAG): TagChange {
  const values: string[] = [];
  for (const word of [...new Set(entries)].sort()) {
    const last = values.at(-1);
    if (last === undefined || last.length + 1 + word.length > MAX_TAG_VALUE_LENGTH) values.push(word);
    else values[values.length - 1] = `${last} ${word}`;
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
