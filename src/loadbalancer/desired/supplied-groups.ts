import { formatList, unique } from '../../base/lists.ts';
import type { Rule } from '../../cloud/model/resources.ts';
import { admitsPort, describeRule, isFromCidr, ruleKey } from '../../cloud/model/rules.ts';
import type { PlanContext } from './context.ts';
import { contains, type Port } from './exposure.ts';
import type { Groups } from './groups.ts';
import { titleOf } from './references.ts';

/** Reports where the user's own groups let in more than the Service asks for, or nobody. */
export function checkSuppliedGroups(
  { diagnostics }: PlanContext,
  { own, opened, supplied }: Groups,
  ports: readonly Port[],
  asked: readonly string[] | undefined,
): void {
  const admits = (rule: Rule, { protocol, port }: Port): boolean =>
    admitsPort(rule, protocol.toLowerCase(), port);
  for (const group of asked ? supplied : []) {
    const wider = group.rules.filter(
      (rule) =>
        isFromCidr(rule) &&
        ports.some((port) => admits(rule, port)) &&
        !asked?.some((range) => contains(range, rule.source)),
    );
    if (wider.length === 0) continue;
    diagnostics.problem(
      'SourceRangesNotEnforced',
      `${titleOf(group)} admits ${formatList(unique(wider, ruleKey).map(describeRule))}, which is more than the source ` +
        'ranges allow: remove that rule, or the ranges.',
    );
  }
  const closed = ports.filter(
    (port) => !supplied.some(({ rules }) => rules.some((rule) => admits(rule, port))),
  );
  if (!own && !opened && supplied.length > 0 && closed.length > 0) {
    diagnostics.notice(
      'PortsClosed',
      `No rule admits port ${formatList(closed.map(({ port }) => String(port)))}, and the controller does not edit ` +
        `${formatList(supplied.map(titleOf))}: add one.`,
    );
  }
}
