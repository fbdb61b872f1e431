import { mention, unique } from '../../base/lists.ts';
import { admitsPort, describeRule, isFromCidr, ruleKey } from '../../cloud/compute/rules.ts';
import type { Rule } from '../../cloud/model.ts';
import type { Draft } from './draft.ts';
import { contains, type Port } from './exposure.ts';
import type { Groups } from './groups.ts';
import { titleOf } from './references.ts';

/** Reports where the user's own groups let in more than the Service asks for, or nobody. */
export function checkSuppliedGroups(
  { findings }: Draft,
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
    findings.problem(
      'SourceRangesNotEnforced',
      `${titleOf(group)} admits ${mention(unique(wider, ruleKey).map(describeRule))}, which is more than the source ` +
        'ranges allow: remove that rule, or the ranges.',
    );
  }
  const closed = ports.filter(
    (port) => !supplied.some(({ rules }) => rules.some((rule) => admits(rule, port))),
  );
  if (!own && !opened && supplied.length > 0 && closed.length > 0) {
    findings.notice(
      'PortsClosed',
      `No rule admits port ${mention(closed.map(({ port }) => String(port)))}, and the controller does not edit ` +
        `${mention(supplied.map(titleOf))}: add one.`,
    );
  }
}
