import { UserError } from '../../base/errors.ts';
import { mention, ranked, unique } from '../../base/lists.ts';
import type { Instance, Rule, SecurityGroup } from '../../cloud/model.ts';
import { quote } from '../findings.ts';
import { isManaged, isOurRule } from '../ownership/rules.ts';
import type { Draft } from './draft.ts';
import { titleOf } from './references.ts';

const DEFAULT_ROLE = 'worker';

/**
 * One group of each backend, in which to let the balancer in. A group that does so already is preferred, so
 * the choice survives a restart.
 */
export function chooseNodeGroups(
  draft: Draft,
  backends: readonly Instance[],
  isForThisBalancer: (rule: Rule) => boolean,
): SecurityGroup[] {
  const { site, settings, observed, findings } = draft;
  const { cluster, config, profile } = site;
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

  const chosen = unique(backends, ({ groupIds }) => groupIds.join()).flatMap(({ groupIds }) => {
    const [best, ...others] = ranked(
      groupIds.flatMap((id) => observed.groups.get(id) ?? []),
      (group) => [
        hasRole(group, settings.targetRole),
        group.rules.some(isForThisBalancer),
        ...marks(group),
        roleCount(group),
        group.id,
      ],
    );
    if (!best) return [];
    const rivals = others.filter(
      (other) => marks(other).join() === marks(best).join() && roleCount(other) === roleCount(best),
    );
    if (rivals.length > 0 && !hasRole(best, settings.targetRole)) {
      findings.notice(
        'SeveralNodeGroups',
        `Nodes are in the equally tagged groups ${mention([best, ...rivals].map(({ id }) => id))}, and the first ` +
          'lets the balancer in. To choose for new Services, leave the cluster tag on one only.',
      );
    }
    return best;
  });

  if (
    settings.targetRole &&
    chosen.length > 0 &&
    !chosen.some((group) => hasRole(group, settings.targetRole))
  ) {
    findings.notice(
      'IgnoredSetting',
      `No backend is in a group with the role ${quote(settings.targetRole)}: tag one, or correct ${settings.keyOf('targetRole')}.`,
    );
  }
  return unique([...chosen, ...groupsOfUnseenBackends(draft, isForThisBalancer)]);
}

/** An instance that a read left out may be in any group that we have opened, to this balancer's old groups too. */
function groupsOfUnseenBackends(
  { site, observed, serving }: Draft,
  isForThisBalancer: (rule: Rule) => boolean,
): SecurityGroup[] {
  const { fleet, groups, owned } = observed;
  if (!fleet.members.some(({ excluded, location }) => !excluded && location.kind === 'absent')) return [];
  const letsItIn = (rule: Rule): boolean =>
    isForThisBalancer(rule) || serving.some(({ groupIds }) => groupIds.includes(rule.source));
  const wasOpened = (group: SecurityGroup): boolean =>
    group.rules.some((rule) => letsItIn(rule) && isOurRule(site, group, rule, groups, owned.groups));
  return [...groups.values()].filter((group) => !isManaged(site, group) && wasOpened(group));
}

/** The rules that let traffic into the Nodes, with those that may do so for an instance that a read left out. */
export function rulesOfNodes(draft: Draft): Rule[] {
  const { site, observed } = draft;
  const seen = [...observed.fleet.groupIds].flatMap((id) => observed.groups.get(id)?.rules ?? []);
  if (unseenNodes(draft).length === 0) return seen;
  const likely = [...observed.groups.values()]
    .filter((group) => !isManaged(site, group))
    .flatMap((group) =>
      group.rules.filter(
        (rule) => site.cluster.owns(group.tags) || isOurRule(site, group, rule, observed.groups),
      ),
    );
  return [...seen, ...likely];
}

/**
 * For a group that is about to be attached or opened. A dead Node can linger for minutes, so while other
 * instances are seen, only a group with the cluster tag is under suspicion.
 */
export function assertHoldsNoUnseenNode(draft: Draft, group: SecurityGroup): void {
  const { site, observed } = draft;
  const unseen = unseenNodes(draft);
  if (unseen.length === 0 || (observed.fleet.groupIds.size > 0 && !site.cluster.owns(group.tags))) return;
  throw new UserError(
    `The Nodes ${mention(unseen.sort())} may be in ${titleOf(group)}, since the cloud does not list their ` +
      'instances: wait until it does, or delete those Nodes if they are gone.',
    'ForbiddenGroup',
  );
}

function unseenNodes({ observed }: Draft): string[] {
  return observed.fleet.members.flatMap(({ name, location }) => (location.kind === 'absent' ? name : []));
}
