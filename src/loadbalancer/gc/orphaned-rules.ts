import { groupBy, unique } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { ALL_PROTOCOLS, describeRule, isFromCidr, ruleKey } from '../../cloud/model/rules.ts';
import { balancerInMark, MTU_RULE_MARK } from '../observe/names.ts';
import { isManaged, ruleEntry, storedRules } from '../observe/rule-ownership.ts';
import { changeRules } from '../steps/builders.ts';
import { titleOfGroup } from '../steps/describe.ts';
import type { Orphan, OrphanInputs } from './orphans.ts';
import type { ServiceIndex } from './service-index.ts';

const USUAL_NODE_PORTS = { min: 30_000, max: 32_767 };

/** What has been decided about balancers and groups. */
interface RuleInputs extends OrphanInputs {
  readonly serviceIndex: ServiceIndex;
  readonly survivors: readonly AnyBalancer[];
  /** Of the orphaned network balancers. */
  readonly orphanedNames: ReadonlySet<string>;
  readonly orphanedGroups: ReadonlyMap<string, SecurityGroup>;
}

/** Outscale's current controller leaves out the namespace. Its releases word this in two ways. */
export function shortNameInDescription(description: string): string | undefined {
  return /^Security group for Kubernetes (?:service |LB \S+ \()([^\s()]+)\)?$/.exec(description)?.[1];
}

/** The orphaned rules of the groups that stay, and for each group, those whose other rules refer to it. */
export function findOrphanedRules(inputs: RuleInputs): {
  rules: Orphan[];
  referrersOf: (groupId: string) => string[];
} {
  const { snapshot, orphanedGroups } = inputs;
  const ruleEvidence = new RuleEvidence(inputs);
  const rules: Orphan[] = [];
  const references: { source: string; id: string }[] = [];
  for (const group of snapshot.groups.values()) {
    if (orphanedGroups.has(group.id)) continue;
    const evidenceOf = ruleEvidence.rulesOf(group);
    for (const rule of group.rules) {
      const evidence = evidenceOf(rule);
      if (!evidence) references.push({ source: rule.source, id: group.id });
      else rules.push(...orphanedRule(group, rule, evidence));
    }
  }
  const bySource = groupBy(references, ({ source }) => source);
  return { rules, referrersOf: (groupId) => unique(bySource.get(groupId)?.map(({ id }) => id) ?? []) };
}

export function idOfRule(group: SecurityGroup, rule: Rule): string {
  return `${group.id} ${ruleKey(rule)}`;
}

function orphanedRule(group: SecurityGroup, rule: Rule, evidence: string[]): Orphan[] {
  const id = idOfRule(group, rule);
  const title = `rule for ${describeRule(rule)} in ${titleOfGroup(group)}`;
  const steps = changeRules('revoke', group.id, [rule]);
  return steps.map((deletion) => ({ kind: 'rule', id, title, evidence, deletion }));
}

class RuleEvidence {
  /** The groups of the balancers that stay, or for one outside a network the cloud's own. */
  readonly #liveSources: ReadonlySet<string>;
  readonly #livePorts: ReadonlySet<number>;
  /** A balancer that is yet to be built, or that reads leave out, may count on any rule. */
  readonly #seesAllBalancers: boolean;

  constructor(private readonly inputs: RuleInputs) {
    const { cloud, snapshot, serviceIndex, survivors } = inputs;
    this.#seesAllBalancers = serviceIndex.areAllServedBy(survivors, snapshot);
    const outside = cloud.profile.balancing.outsideSource?.name ?? '';
    this.#liveSources = new Set(
      survivors.flatMap(({ groupIds }) => (groupIds.length > 0 ? groupIds : outside)),
    );
    const arns = new Set(survivors.flatMap((live) => (live.kind === 'network' ? live.arn : [])));
    const inUse = [...snapshot.targetGroups.values()].filter(({ balancerArns }) =>
      balancerArns.some((arn) => arns.has(arn)),
    );
    this.#livePorts = new Set([
      ...serviceIndex.networkPorts,
      ...inUse.flatMap(({ port, healthCheck }) => [port, Number(healthCheck.port)]),
    ]);
  }

  /** Gives the evidence against each of the group's rules, where there is enough. */
  rulesOf(group: SecurityGroup): (rule: Rule) => string[] | undefined {
    const { cloud, orphanedGroups } = this.inputs;
    const stored = storedRules(cloud, group);
    const isStored = (rule: Rule): boolean => stored.size > 0 && stored.has(ruleEntry(rule));
    const isOurNodes = this.#isForNodes(group) && !cloud.cluster.isSharedOrForeign(group.tags);
    const staying = group.rules.filter((rule) => balancerInMark(rule) && !this.#marked(rule, isOurNodes));
    const clientRanges = new Set(staying.map(({ source }) => source));

    const isOwnGroup = isManaged(cloud, group);

    return (rule) => {
      const source = orphanedGroups.get(rule.source);
      if (source) {
        const isMade = isStored(rule) || this.#isControllersWay(group, rule, source);
        return isMade ? [`its source is the orphaned ${titleOfGroup(source)}`, WRITTEN] : undefined;
      }
      if (isOwnGroup) return undefined;
      if (balancerInMark(rule) !== undefined) return this.#marked(rule, isOurNodes || isStored(rule));
      if (rule.description === MTU_RULE_MARK) {
        const isUnused =
          this.#seesAllBalancers && (isOurNodes || isStored(rule)) && !clientRanges.has(rule.source);
        return isUnused
          ? [`its description is ${MTU_RULE_MARK}`, 'no NLB that stays admits its range']
          : undefined;
      }
      const isUnused =
        this.#seesAllBalancers &&
        isStored(rule) &&
        !this.#mayBeAttached(isFromCidr(rule) ? group.id : rule.source);
      return isUnused
        ? ["the group's tags record that Outrigger added it", 'no balancer uses it']
        : undefined;
    };
  }

  /** A group's rules are added before it is attached, be it a Service's own or one that a Service names. */
  #mayBeAttached(groupId: string): boolean {
    const { cloud, snapshot, serviceIndex } = this.inputs;
    const group = snapshot.groups.get(groupId);
    const isAwaited = group !== undefined && (isManaged(cloud, group) || serviceIndex.refersTo(group));
    return isAwaited || this.#liveSources.has(groupId);
  }

  /** A rule names the NLB that came first, and serves every other that uses its port. */
  #marked(rule: Rule, isOurs: boolean): string[] | undefined {
    const { snapshot, serviceIndex, orphanedNames } = this.inputs;
    const name = balancerInMark(rule) ?? '';
    if (this.#livePorts.has(rule.fromPort)) return undefined;
    const named = `its description names the NLB ${name}`;
    const unused = 'no NLB that stays uses its port';
    if (orphanedNames.has(name)) return [named, 'that NLB is orphaned', unused];
    const isGone = !snapshot.networkBalancers.has(name) && !serviceIndex.balancerNames.has(name);
    return isOurs && isGone
      ? [named, 'that NLB does not exist, and no Service asks for it', unused]
      : undefined;
  }

  #isControllersWay(group: SecurityGroup, rule: Rule, source: SecurityGroup): boolean {
    const { disableSecurityGroupIngress } = this.inputs.cloud.config;
    if (disableSecurityGroupIngress || rule.description !== undefined || !this.#isForNodes(group))
      return false;
    if (rule.protocol === ALL_PROTOCOLS) return true;
    const { protocol, fromPort, toPort } = rule;
    const isNodePort =
      fromPort === toPort && USUAL_NODE_PORTS.min <= fromPort && toPort <= USUAL_NODE_PORTS.max;
    return protocol === 'tcp' && isNodePort && shortNameInDescription(source.description) !== undefined;
  }

  #isForNodes({ id, tags }: SecurityGroup): boolean {
    return this.inputs.cloud.cluster.owns(tags) || this.inputs.nodeGroupIds.has(id);
  }
}

const WRITTEN = 'it is the rule by which a controller lets a balancer reach the Nodes';
