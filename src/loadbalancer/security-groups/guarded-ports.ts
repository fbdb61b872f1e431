import type { Rule } from '../../cloud/model/resources.ts';
import { admitsPort, ruleKey } from '../../cloud/model/rules.ts';
import type { PlanContext } from '../plan/context.ts';
import { type Planning, problem } from '../spec/diagnostics.ts';
import { RangeSet } from '../spec/range-set.ts';
import type { Needs } from '../steps/steps.ts';

/** SSH, RDP and WinRM; etcd, also as kOps runs it; the API server; the kubelet; the control plane. */
const GUARDED_PORTS = [
  22, 3389, 5985, 5986, 2379, 2380, 2381, 4001, 4002, 6443, 10248, 10250, 10255, 10257, 10258, 10259,
];

/** A tenant chooses the port of a probe, and must not open a Node's own services with it. Rules that exist stay. */
export function* withoutGuardedPorts(
  { options, service, settings, observed }: PlanContext,
  needs: Needs,
): Planning<Needs> {
  const allowed = [...options.allowedProbePorts, ...service.spec.ports.map(({ nodePort }) => nodePort)];
  const kept = new Map<string, Rule[]>();
  for (const [groupId, rules] of needs) {
    const present = observed.groups.get(groupId)?.rules ?? [];
    const isWithheld = (rule: Rule): boolean =>
      GUARDED_PORTS.includes(rule.fromPort) &&
      !allowed.includes(rule.fromPort) &&
      !present.some((each) => ruleKey(each) === ruleKey(rule));
    kept.set(
      groupId,
      rules.filter((rule) => !isWithheld(rule)),
    );
    for (const { fromPort: port, source } of rules.filter(isWithheld)) {
      const covers = (rule: Rule): boolean =>
        rule.source === source || new RangeSet([rule.source]).covers(source);
      if (present.some((rule) => admitsPort(rule, 'tcp', port) && covers(rule))) continue;
      const message =
        `Port ${port} belongs to the Nodes' own services, and is not opened for the probe: change ` +
        `${settings.keyOf('healthPort')}, or have the operator list the port in --allowed-probe-ports.`;
      yield problem('ProbePortClosed', message, 'healthPort');
    }
  }
  return kept;
}
