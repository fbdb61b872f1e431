// Who may connect.
import { formatList, sameMembers, unique, without } from '../../base/lists.ts';
import { memoize } from '../../base/memoize.ts';
import { notice, type Planning, quote, refuse } from './diagnostics.ts';
import type { Ports } from './ports.ts';
import type { SpecContext } from './settings.ts';
import { cidr, MAX_LIST_LENGTH } from './values.ts';

export const EVERYONE = '0.0.0.0/0';
const EVERYONE_ON_IPV6 = '::/0';

/** Twice what AWS allows in a group at most. Each port needs a rule for each range. */
export const MAX_RULES = 2000;

/** The ranges that the Service restricts its clients to. Undefined if it does not. */
export type AskedRanges = readonly string[] | undefined;

const parseRanges = memoize((written: readonly string[]) =>
  written.map((range) => cidr.parse(range.trim(), range)),
);

export function* askedRanges({ service, settings }: SpecContext): Planning<AskedRanges> {
  const written = service.spec.loadBalancerSourceRanges;
  const key = settings.keyOf('sourceRanges');
  if (written.length === 0) {
    if (settings.sourceRanges || !settings.invalid.has('sourceRanges')) return settings.sourceRanges;
    return refuse(
      'InvalidSourceRanges',
      `It is unclear who may connect: correct the annotation's key to ${key}.`,
    );
  }
  const invalid = (cause: string): never =>
    refuse('InvalidSourceRanges', `spec.loadBalancerSourceRanges ${cause}.`);
  if (written.length > MAX_LIST_LENGTH) invalid(`is too long: list at most ${MAX_LIST_LENGTH} ranges`);
  const ranges = unique(
    parseRanges(written).map(
      (range, index) => range ?? invalid(`holds ${quote(written[index] ?? '')}: write ${cidr.expects}`),
    ),
  );
  if (settings.sourceRanges && !sameMembers(settings.sourceRanges, ranges))
    yield notice('IgnoredSetting', `spec.loadBalancerSourceRanges wins over ${key}: remove one of them.`);
  return ranges;
}

/** The ranges to write rules for. Too many are refused first, since a million rules would hold up other Services. */
export function* admittedRanges(
  asked: AskedRanges,
  ports: Ports,
  isDualStack: boolean,
): Planning<readonly string[]> {
  const unreachable = isDualStack ? [] : (asked?.filter(isIpv6) ?? []);
  if (unreachable.length > 0)
    yield notice(
      'IgnoredSetting',
      `The balancer has no IPv6 address, so ${formatList(unreachable)} cannot connect.`,
    );
  const ranges = without(asked ?? [EVERYONE, ...(isDualStack ? [EVERYONE_ON_IPV6] : [])], unreachable);
  if (ports.length * ranges.length <= MAX_RULES) return ranges;
  const message = `${ports.length} ports and ${ranges.length} source ranges need more than ${MAX_RULES} rules: merge the ranges, or split the Service.`;
  return refuse('QuotaExceeded', message, 'sourceRanges');
}

export function isIpv6(range: string): boolean {
  return range.includes(':');
}
