import { digest } from '../../base/digest.ts';
import { nearest } from '../../base/nearest.ts';
import {
  INITIAL_TARGET_ATTRIBUTES,
  initialTargetAttributes,
  TARGET_ATTRIBUTES,
} from '../../cloud/model/defaults.ts';
import type { NetworkAttributes } from '../../cloud/model/network-balancers.ts';
import { PREFIX } from '../adoption/state-codec.ts';
import type { PlanContext } from '../plan/context.ts';
import { quote, refuse, type Planning } from '../spec/diagnostics.ts';
import type { Settings } from '../spec/settings.ts';
import * as value from '../spec/values.ts';

export function askedTargetAttributes(settings: Settings): NetworkAttributes {
  const entries = [...(settings.targetGroupAttributes ?? [])].map(([key, text]): [string, string] => {
    const { words = [], range } = TARGET_ATTRIBUTES.get(key.toLowerCase()) ?? {};
    const types: value.ValueType<string | number>[] = [
      ...(range ? [value.integer(...range)] : []),
      ...(words.length > 0 ? [value.oneOf(...words)] : []),
    ];
    const word = range ? text : String(value.boolean.parse(text, text) ?? text);
    const [parsed] = types.flatMap((type) => type.parse(word, word) ?? []);
    if (parsed !== undefined) return [key.toLowerCase(), String(parsed)];
    const expected = types.map(({ expects }) => expects).join(', or ');
    const remedy =
      expected || (nearest(key, TARGET_ATTRIBUTES.keys()) ?? "a key that AWS has for an NLB's target group");
    const message = `${settings.keyOf('targetGroupAttributes')} holds ${quote(`${key}=${text}`)}: write ${remedy}.`;
    return refuse('InvalidAnnotation', message, 'targetGroupAttributes');
  });
  return new Map(entries);
}

/** Adds the defaults of what the Service has stopped asking for. Others may have been set by hand, and stay. */
export function* withResets(
  { observed, stored }: PlanContext,
  asked: NetworkAttributes,
  protocol: string,
): Planning<NetworkAttributes> {
  const wanted = new Map(asked);
  const groups = observed.owned.targetGroups.filter((group) => group.protocol === protocol);
  for (const [key, initial] of initialTargetAttributes(protocol)) {
    const entry = PREFIX.attribute + digest(key);
    const isLeft =
      stored.entries.has(entry) &&
      groups.some(({ arn }) => observed.networkAttributes.get(arn)?.get(key) !== initial);
    if (INITIAL_TARGET_ATTRIBUTES.has(key) || !(asked.has(key) || isLeft)) continue;
    yield { store: entry };
    wanted.set(key, asked.get(key) ?? initial);
  }
  return wanted;
}
