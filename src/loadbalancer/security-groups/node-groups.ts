import { formatList, sortBy, unique } from '../../base/lists.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { balancerInMark } from '../observe/names.ts';
import { isManaged, isOurRule } from '../observe/rule-ownership.ts';
import { instancesThatMayStay } from '../plan/backends.ts';
import type { PlanContext, Backends } from '../plan/context.ts';
import { titleOf } from '../plan/references.ts';
import { notice, quote, refuse, type Planning } from '../spec/diagnostics.ts';

const DEFAULT_ROLE = 'worker';

/**
 * One group of each backend, in which to let the balancer in. A group that does so already is preferred, so
 * the choice survives a restart.
 */
export function* chooseNodeGroups(
  context: PlanContext,
  backends: Backends,
  isForThisBalancer: (rule: Rule) => boolean,
): Planning<SecurityGroup[]> {
  const { cloud, settings, observed } = context;
  const { cluster, config, profile } = cloud;
  if (config.disableSecurityGroupIngress) return [];
  const { nodeGroupTags } = profile.balancing;
  const hasRole = ({ tags }: SecurityGroup, role: string | undefined): boolean =>
    nodeGroupTags !== undefined && role !== undefined && tags.has(nodeGroupTags.role + role);
  const isMain = ({ tags }: SecurityGroup): boolean =>
    nodeGroupTags !== undefined && cluster.ids.some((id) => tags.has(nodeGroupTags.main + id));
  const roleCount = ({ tags }: SecurityGroup): number =>
    [...tags.keys()].filter((key) => nodeGroupTags && key.startsWith(nodeGroupTags.role)).length;
  const marks = (group: SecurityGroup): boolean[] => [
    hasRole(group, DEFAULT_ROLE),
    isMain(group),
    cluster.owns(group.tags),
  ];

  const chosen: SecurityGroup[] = [];
  const reached = [...backends.instances, ...instancesThatMayStay(context, backends)];
  for (const { groupIds } of unique(reached, ({ groupIds }) => groupIds.join())) {
    const [best, ...others] = sortBy(
      groupIds.flatMap((id) => observed.groups.get(id) ?? []),
      (group) => [
        hasRole(group, settings.targetRole),
        group.rules.some(isForThisBalancer),
        ...marks(group),
        roleCount(group),
        group.id,
      ],
    );
    if (!best) continue;
    chosen.push(best);
    const rivals = others.filter(
      (other) => marks(other).join() === marks(best).join() && roleCount(other) === roleCount(best),
    );
    if (rivals.length > 0 && !hasRole(best, settings.targetRole)) {
      yield notice(
        'SeveralNodeGroups',
        `Nodes are in the equally tagged groups ${formatList([best, ...rivals].map(({ id }) => id))}, and the first ` +
          'lets the balancer in. To choose for new Services, leave the cluster tag on one only.',
      );
    }
  }

  const { targetRole } = settings;
  if (targetRole && chosen.length > 0 && !chosen.some((group) => hasRole(group, targetRole))) {
    const message = `No backend is in a group with the role ${quote(targetRole)}: tag one, or correct ${settings.keyOf('targetRole')}.`;
    yield notice('IgnoredSetting', message);
  }
  return unique([...chosen, ...groupsOfUnseenBackends(context, isForThisBalancer)]);
}

/** An instance that a read left out may be in any group that we have opened, to this balancer's old groups too. */
function groupsOfUnseenBackends(
  { cloud, observed, serving }: PlanContext,
  isForThisBalancer: (rule: Rule) => boolean,
): SecurityGroup[] {
  const { nodeSet, groups, owned } = observed;
  if (!nodeSet.members.some(({ excluded, location }) => !excluded && location.kind === 'absent')) return [];
  const letsItIn = (rule: Rule): boolean =>
    isForThisBalancer(rule) || serving.some(({ groupIds }) => groupIds.includes(rule.source));
  // A rule that names the NLB may be too new to be in the group's tags.
  const wasOpened = (group: SecurityGroup): boolean =>
    group.rules.some(
      (rule) =>
        letsItIn(rule) &&
        (balancerInMark(rule) !== undefined || isOurRule(cloud, group, rule, groups, owned.groups)),
    );
  return [...groups.values()].filter((group) => !isManaged(cloud, group) && wasOpened(group));
}

/** The rules that let traffic into the Nodes, with those that may do so for an instance that a read left out. */
export function rulesOfNodes(context: PlanContext): Rule[] {
  const { cloud, observed } = context;
  const seen = [...observed.nodeSet.groupIds].flatMap((id) => observed.groups.get(id)?.rules ?? []);
  if (unseenNodes(context).length === 0) return seen;
  const likely = [...observed.groups.values()]
    .filter((group) => !isManaged(cloud, group))
    .flatMap((group) =>
      group.rules.filter(
        (rule) => cloud.cluster.owns(group.tags) || isOurRule(cloud, group, rule, observed.groups),
      ),
    );
  return [...seen, ...likely];
}

/**
 * For a group that is about to be attached or opened. A dead Node can linger for minutes, so while other
 * instances are seen, only a group with the cluster tag is under suspicion.
 */
export function assertContainsNoUnseenNode(context: PlanContext, group: SecurityGroup): void {
  const { cloud, observed } = context;
  const unseen = unseenNodes(context);
  if (unseen.length === 0 || (observed.nodeSet.groupIds.size > 0 && !cloud.cluster.owns(group.tags))) return;
  refuse(
    'ForbiddenGroup',
    `The Nodes ${formatList(unseen.sort())} may be in ${titleOf(group)}, since the cloud does not list their ` +
      'instances: wait until it does, or delete those Nodes if they are gone.',
  );
}

function unseenNodes({ observed }: PlanContext): string[] {
  return observed.nodeSet.members.flatMap(({ name, location }) => (location.kind === 'absent' ? name : []));
}
