import type { Capability } from '../../cloud/model/capabilities.ts';
import type { AnyBalancer, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type {
  Instance,
  IpChoice,
  Rule,
  Scheme,
  SecurityGroup,
  TagChange,
  Tags,
} from '../../cloud/model/resources.ts';
import type { BalancerType, BalancingProfile } from '../../cloud/profiles/balancing.ts';
import type { Difference } from '../adoption/inherit.ts';
import type { StoredState } from '../adoption/stored-state.ts';
import type { Inputs, Observed } from '../observe/inputs.ts';
import type { SettingName } from '../spec/annotations.ts';
import type { Planning } from '../spec/diagnostics.ts';
import type { Ports } from '../spec/ports.ts';
import type { SpecContext } from '../spec/settings.ts';
import type { Tagged } from '../steps/builders.ts';
import type { Needs, Step } from '../steps/steps.ts';

/** The inputs of a Service's plan, with what every planner needs to know about them. */
export interface PlanContext extends Inputs, SpecContext {
  readonly kind: BalancerKind;
  /** The balancers that carry the Service's traffic today. */
  readonly serving: readonly AnyBalancer[];
  readonly stored: StoredState;
}

/** What the Service's annotations and ports ask of a balancer. Each kind adds its own fields. */
export interface KindSpec {
  readonly dualStack: boolean;
}

/** A balancer's presence in one zone. Outside a network it has no subnet. */
export interface Place {
  readonly zone: string;
  readonly subnetId?: string;
  /** An NLB's chosen address there. */
  readonly address?: string;
}

export interface Backends {
  /** Those that should get traffic. */
  readonly instances: readonly Instance[];
  /** Those that get traffic today, and go on getting it until a read shows their instance or their Node goes. */
  readonly undecidedIds: ReadonlySet<string>;
  /** The Nodes' instances that could go on serving, whether or not they should. */
  readonly runningIds: ReadonlySet<string>;
  /** Those of `instances` whose zone is about to gain, swap or lose its subnet. They take over from no other. */
  readonly unplacedIds?: ReadonlySet<string>;
  /** Whether a quota leaves no room for more. */
  readonly isCapped?: boolean;
}

/** One of a Service's balancers, whether or not it exists yet. */
export interface BalancerIdentity<Live = AnyBalancer> {
  readonly index: number;
  readonly name: string;
  readonly live?: Live;
}

export interface DesiredBalancer<Spec = KindSpec, Live = AnyBalancer> extends BalancerIdentity<Live> {
  readonly scheme: Scheme;
  readonly spec: Spec;
  readonly backends: Backends;
  readonly places: readonly Place[];
  readonly publicIp?: IpChoice;
  /** Whether `places` has zones that it is to leave once a backend elsewhere serves. */
  readonly keepsOldZones?: boolean;
}

/** A group that we make. Until it exists, its ID is a symbol. */
export interface ManagedGroup {
  readonly id: string;
  readonly name: string;
  readonly description: string;
  readonly live?: SecurityGroup;
}

/** The security groups of a Service's balancers. */
export interface Groups {
  readonly attachedIds: readonly string[];
  readonly own?: ManagedGroup;
  /** The one that all balancers share, so that the Nodes need one rule. */
  readonly backend?: ManagedGroup;
  /** Those that belong to the user. */
  readonly supplied: readonly SecurityGroup[];
  /** The supplied one in which we open the listeners' ports. */
  readonly opened?: SecurityGroup;
}

/** What the cloud should hold for a Service. */
export interface Desired {
  readonly balancers: readonly DesiredBalancer[];
  readonly groups: Groups;
  /** All the rules of its own group, if it has one. */
  readonly ownRules: readonly Rule[];
  readonly unwantedGroups: readonly SecurityGroup[];
  readonly needs: Needs;
  readonly userTags: Tags;
  /** How the readable tags of its own group, its target groups and its balancers must change. */
  readonly tagDiffs: readonly UserTagDiff[];
}

export interface UserTagDiff extends TagChange {
  readonly resource: Tagged;
  /** The keys that count as set by us once the change is made. */
  readonly ourKeys: readonly string[];
}

/** The rules in one group that decide who may connect. */
export interface ClientRules {
  readonly group: SecurityGroup;
  readonly rules: readonly Rule[];
  /** Rules for the balancer's probes, which a wide one of `rules` may have made needless so far. */
  readonly probeRules?: readonly Rule[];
  /** Whether it is a user's group, in which a rule must be recorded as ours before it is added. */
  readonly isSupplied?: boolean;
}

/** A listener as the cloud has it, in the same terms for every kind of balancer. */
export interface LiveListener {
  readonly port: number;
  /** `tcp`, `udp` or both. */
  readonly transports: readonly string[];
  readonly nodePort: number;
  readonly probe: LiveProbe;
  /** Its key in `Observed.health`. */
  readonly healthKey: string;
  readonly backendIds: readonly string[];
}

export interface LiveProbe {
  readonly port: number;
  /** Such as `HTTP:10256/healthz`. */
  readonly target: string;
  /** How long a new backend takes to count as healthy: the interval times the healthy threshold. */
  readonly healthyAfterMs: number;
}

/** A difference that only a new balancer can remove. */
export interface FixedSetting {
  readonly field: 'placement' | 'groups';
  readonly setting: SettingName;
  /** The cause and the way to undo it, with no full stop. */
  readonly message: string;
}

/** Everything in which classic and network balancers differ. All of it is pure. */
export interface BalancerKind<Spec extends KindSpec = KindSpec, Live extends AnyBalancer = AnyBalancer> {
  readonly name: Live['kind'];
  readonly protocols: readonly string[];
  /** What it takes to change a live balancer's groups and its subnets, and to read its health. */
  readonly capabilities: {
    readonly groups: Capability;
    readonly subnets?: Capability;
    readonly health?: Capability;
  };
  /** Whether the cloud config's ElbSecurityGroup applies. */
  readonly takesConfiguredGroup: boolean;
  typeOn(profile: BalancingProfile): BalancerType;
  groupName(context: PlanContext, balancerName: string): string;

  /** The account's balancers of this kind, by name. */
  listedIn(observed: Observed): ReadonlyMap<string, Live>;
  placesOf(observed: Observed, live: Live): readonly Place[];
  backendIdsOf(observed: Observed, live: Live): readonly string[];
  /** Undefined if they, or their backends, could not be read. */
  listenersOf(observed: Observed, live: Live): LiveListener[] | undefined;
  /** Whether all was read that a plan needs in order to keep traffic flowing. */
  isFullyRead(observed: Observed, live?: Live): boolean;

  /** Refuses what this kind cannot do. It needs nothing from the cloud. */
  build(context: PlanContext, ports: Ports, scheme: Scheme): Planning<Spec>;
  /** The differences that a predecessor may have left. */
  diff(context: PlanContext, spec: Spec, live: Live): Iterable<Difference<Spec>>;
  /** Cuts the spec and the backends down to what the policy and the quotas allow. */
  fit(
    context: PlanContext,
    spec: Spec,
    backends: Backends,
    live?: Live,
  ): Planning<{ spec: Spec; backends: Backends }>;
  needsReplacement(context: PlanContext, balancer: DesiredBalancer<Spec, Live>, live: Live): FixedSetting[];
  chooseAddresses(
    context: PlanContext,
    balancer: DesiredBalancer<Spec, Live>,
  ): Planning<DesiredBalancer<Spec, Live>>;
  /** `isRestricted` says that the Service has source ranges. */
  hasGroups(context: PlanContext, balancer: DesiredBalancer<Spec, Live>, isRestricted: boolean): boolean;
  /** What the Nodes' groups must admit. */
  nodeRules(
    context: PlanContext,
    balancer: DesiredBalancer<Spec, Live>,
    groups: Groups,
    ranges: readonly string[],
  ): Planning<Needs>;
  /** The same, for a balancer that stays as it is. */
  nodeRulesAsIs(context: PlanContext, live: Live, groups: Groups, backends: Backends): Planning<Needs>;
  /** The rules by which the Nodes' groups admit the balancer's clients themselves, where that decides who may connect. */
  clientRules(context: PlanContext, live: Live): ClientRules[];
  /** The target groups that the balancer keeps. */
  partsOf(context: PlanContext, balancer: DesiredBalancer<Spec, Live>): readonly TargetGroup[];

  /** All steps but those for tags. `last` come after the old rules are revoked. */
  plan(
    context: PlanContext,
    desired: Desired,
    balancer: DesiredBalancer<Spec, Live>,
    entries: readonly string[],
  ): Planning<{ steps: Step[]; last: Step[] }>;
  planBackends(context: PlanContext, live: Live, backends: Backends): Planning<Step[]>;
}
