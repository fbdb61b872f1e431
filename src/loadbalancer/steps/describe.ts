import { formatList, without } from '../../base/lists.ts';
import { type Change, verbOf } from '../../base/preview.ts';
import type { ClassicAction } from '../../cloud/model/actions.ts';
import { PROXY_POLICY } from '../../cloud/model/defaults.ts';
import type {
  AnyBalancer,
  Handle,
  Mapping,
  NetworkBalancer,
  NetworkListenerSpec,
  TargetGroup,
  TargetHealthCheck,
} from '../../cloud/model/network-balancers.ts';
import type { Balancer, HealthCheck, Listener, Rule, TagChange, Tags } from '../../cloud/model/resources.ts';
import { describeRule } from '../../cloud/model/rules.ts';
import type { CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';
import type { Tagged } from './builders.ts';
import type { Action, Step } from './steps.ts';

// The only place where steps become text. Nothing is decided or stored from what is said here.

/** What the step changes in `snapshot`, which is the cloud just before it. */
export function describeStep({ action, bookkeeping }: Step, snapshot: CloudSnapshot): Change {
  const tags = (resource: { readonly tags: Tags } | undefined, change: TagChange): Part =>
    tagsPart(resource?.tags ?? new Map(), change, bookkeeping);
  if (action.kind === 'store-state')
    return {
      resource: 'Service',
      part: "Outrigger's stored state",
      after: action.entries.join(' ') || 'none',
    };
  if (action.kind === 'create-group') return { resource: titleOfGroup(action), after: action.description };
  if (action.kind === 'create-network-balancer') {
    const { spec } = action;
    return { resource: titleOfBalancer(spec), after: `${spec.scheme} NLB in ${mappingsText(spec.mappings)}` };
  }
  if (action.kind === 'create-target-group')
    return {
      resource: titleOfTargetGroup(action.spec),
      after: `${action.spec.protocol} ${action.spec.port}`,
    };
  if ('groupId' in action) {
    const group = snapshot.groups.get(action.groupId);
    const part = action.kind === 'tag-group' ? tags(group, action.change) : groupPart(action);
    return { resource: titleOfGroup(group ?? { name: action.groupId }), ...part };
  }
  if ('group' in action) {
    const group = snapshot.targetGroups.get(action.group.name);
    const part =
      action.kind === 'tag-target-group'
        ? tags(group, action.change)
        : targetGroupPart(action, group, snapshot);
    return { resource: titleOfTargetGroup(action.group), ...part };
  }
  if ('balancer' in action) {
    const live = snapshot.networkBalancers.get(action.balancer.name);
    const part =
      action.kind === 'tag-network-balancer'
        ? tags(live, action.change)
        : networkPart(action, live, snapshot);
    return { resource: titleOfBalancer(action.balancer), ...part };
  }
  const live = snapshot.balancers.get(action.name);
  const part =
    action.kind === 'tag-balancer' ? tags(live, action.change) : classicPart(action, live, snapshot);
  return { resource: titleOfBalancer(action), ...part };
}

/** The change as a phrase for a log line or an event. */
export function describeChange(change: Change): string {
  const { resource, part, before, after } = change;
  const verb = verbOf(change);
  if (verb === 'change') return `change ${part ?? 'settings'} of ${resource} from ${before} to ${after}`;
  if (part === undefined) return `${verb} ${resource}`;
  return verb === 'create'
    ? `add ${part} ${after} to ${resource}`
    : `remove ${part} ${before} from ${resource}`;
}

export function titleOfBalancer({ name }: { readonly name: string }): string {
  return `load balancer ${name}`;
}

export function titleOfGroup({ name }: { readonly name: string }): string {
  return `security group ${name}`;
}

export function titleOfTargetGroup({ name }: { readonly name: string }): string {
  return `target group ${name}`;
}

type Part = Omit<Change, 'resource'>;
type ActionWith<Fields> = Exclude<Extract<Action, Fields>, { change: TagChange }>;

const OWN_TAGS = "Outrigger's own tags";

function tagsPart(present: Tags, { set, remove }: TagChange, bookkeeping = false): Part {
  const keys = [...set.keys(), ...remove].filter((key) => bookkeeping || !key.startsWith(OWN_TAG_PREFIX));
  const text = (tags: Tags): string | undefined =>
    formatList(keys.flatMap((key) => (tags.has(key) ? `${key}=${tags.get(key)}` : []))) || undefined;
  return { part: bookkeeping ? OWN_TAGS : 'tags', before: text(present), after: text(set) };
}

function groupPart(action: ActionWith<{ groupId: string }>): Part {
  const text = (rules: readonly Rule[]): string => formatList(rules.map(describeRule));
  if (action.kind === 'delete-group') return { before: action.groupId };
  if (action.kind === 'open' && action.rules.length === 0)
    return { part: OWN_TAGS, after: `claiming ${text(action.adoptedRules)}` };
  return { part: 'rule', [action.kind === 'revoke' ? 'before' : 'after']: text(action.rules) };
}

function classicPart(
  action: Exclude<ClassicAction, { change: TagChange }>,
  live: Balancer | undefined,
  snapshot: CloudSnapshot,
): Part {
  const listeners = live?.listeners ?? [];
  switch (action.kind) {
    case 'create-balancer': {
      const { scheme, zones, listeners } = action.spec;
      return { after: `${scheme} in ${formatList(zones)}, ${listenersText(listeners)}` };
    }
    case 'delete-balancer':
      return { before: live?.dnsName ?? action.name };
    case 'set-groups':
      return groupsPart(live, action.groupIds);
    case 'attach-subnet':
      return { part: 'subnet', after: `${action.subnetId} in ${action.zone}` };
    case 'detach-subnet':
      return { part: 'subnet', before: `${action.subnetId} in ${action.zone}` };
    case 'add-listeners':
      return { part: 'listener', after: listenersText(action.listeners) };
    case 'remove-listeners':
      return {
        part: 'listener',
        before: listenersText(listeners.filter(({ port }) => action.ports.includes(port))),
      };
    case 'set-certificate': {
      const before = listeners.find(({ port }) => port === action.port)?.certificate;
      return { part: `certificate on ${action.port}`, before, after: action.certificate };
    }
    case 'create-policy':
      return { part: 'policy', after: action.policy.name };
    case 'set-listener-policies': {
      const text = (names: readonly string[] = []): string =>
        without(names, [PROXY_POLICY.name, ...(live?.stickinessPolicyNames ?? [])]).join() || 'the default';
      const before = text(live?.listenerPolicies.get(action.port));
      return { part: `TLS policy on ${action.port}`, before, after: text(action.policyNames) };
    }
    case 'set-backend-policies': {
      const [before, after] = action.policyNames.includes(PROXY_POLICY.name) ? ['off', 'on'] : ['on', 'off'];
      return { part: `proxy protocol to ${action.port}`, before, after };
    }
    case 'set-health-check': {
      const before = live?.healthCheck && healthCheckText(live.healthCheck);
      return { part: 'health check', before, after: healthCheckText(action.healthCheck) };
    }
    case 'set-attributes': {
      const present = snapshot.attributes.get(live?.dnsName ?? '') ?? {};
      return attributesPart(new Map(Object.entries(present)), new Map(Object.entries(action.attributes)));
    }
    case 'set-public-ip': {
      const { publicIp } = action;
      const chosen =
        publicIp && ('pool' in publicIp ? `one from the pool ${publicIp.pool}` : publicIp.address);
      const before = snapshot.addresses?.get(action.name)?.publicIp;
      return { part: 'public IP', before, after: chosen ?? "one of Outscale's" };
    }
    case 'register':
      return { part: 'backend', after: formatList(action.instanceIds) };
    case 'deregister':
      return { part: 'backend', before: formatList(action.instanceIds) };
  }
}

function networkPart(
  action: ActionWith<{ balancer: Handle }>,
  live: NetworkBalancer | undefined,
  snapshot: CloudSnapshot,
): Part {
  const listenerText = (listenerArn: string | undefined): string | undefined => {
    const listener = snapshot.listeners.get(action.balancer.arn)?.find(({ arn }) => arn === listenerArn);
    return listener && networkListenerText(listener);
  };
  switch (action.kind) {
    case 'delete-network-balancer':
      return { before: live?.dnsName ?? action.balancer.name };
    case 'set-network-groups':
      return groupsPart(live, action.groupIds);
    case 'set-subnets':
      return {
        part: 'subnets',
        before: mappingsText(live?.mappings ?? []),
        after: mappingsText(action.mappings),
      };
    case 'set-dual-stack': {
      const [before, after] = action.dualStack ? ['ipv4', 'dualstack'] : ['dualstack', 'ipv4'];
      return { part: 'IP address type', before, after };
    }
    case 'set-network-attributes':
      return attributesPart(snapshot.networkAttributes.get(action.balancer.arn), action.attributes);
    case 'put-network-listener':
      return {
        part: 'listener',
        before: listenerText(action.listenerArn),
        after: networkListenerText(action.listener),
      };
    case 'add-listener-certificate':
      return { part: 'certificate', after: `${action.certificate} on port ${action.port}` };
    case 'remove-listener-certificate':
      return { part: 'certificate', before: `${action.certificate} on port ${action.port}` };
    case 'remove-network-listener':
      return { part: 'listener', before: listenerText(action.listenerArn) ?? action.listenerArn };
  }
}

function targetGroupPart(
  action: ActionWith<{ group: Handle }>,
  live: TargetGroup | undefined,
  snapshot: CloudSnapshot,
): Part {
  switch (action.kind) {
    case 'delete-target-group':
      return { before: live ? `${live.protocol} ${live.port}` : action.group.name };
    case 'set-target-health-check': {
      const before = live && healthCheckText(live.healthCheck);
      return { part: 'health check', before, after: healthCheckText(action.healthCheck) };
    }
    case 'set-target-attributes':
      return attributesPart(snapshot.networkAttributes.get(action.group.arn), action.attributes);
    case 'register-targets':
      return { part: 'backend', after: formatList(action.instanceIds) };
    case 'deregister-targets':
      return { part: 'backend', before: formatList(action.instanceIds) };
  }
}

function groupsPart(live: AnyBalancer | undefined, groupIds: readonly string[]): Part {
  return { part: 'security groups', before: formatList(live?.groupIds ?? []), after: formatList(groupIds) };
}

type AttributeValues = ReadonlyMap<string, string | number | boolean | undefined>;

function attributesPart(present: AttributeValues = new Map(), wanted: AttributeValues): Part {
  const keys = [...wanted.keys()].filter((key) => (present.get(key) ?? '') !== wanted.get(key));
  const text = (values: AttributeValues): string =>
    keys.map((key) => `${key}=${values.get(key) ?? ''}`).join(', ');
  return { part: 'attributes', before: text(present), after: text(wanted) };
}

function listenersText(listeners: readonly Listener[]): string {
  return formatList(
    listeners.map(
      ({ protocol, port, backendProtocol, backendPort }) =>
        `${protocol} ${port} to ${backendProtocol} ${backendPort}`,
    ),
  );
}

function networkListenerText(listener: NetworkListenerSpec): string {
  const { protocol, port, targetGroupArn, certificate, tlsPolicy } = listener;
  const target = targetGroupArn.split('/')[1] ?? targetGroupArn.slice(1, -1);
  return `${protocol} ${port} to ${target}${certificate ? ` (${certificate}, ${tlsPolicy})` : ''}`;
}

function healthCheckText(check: HealthCheck | TargetHealthCheck): string {
  const { intervalSeconds, timeoutSeconds, healthyThreshold, unhealthyThreshold } = check;
  const target = 'target' in check ? check.target : `${check.protocol}:${check.port}${check.path ?? ''}`;
  return `${target} every ${intervalSeconds} s (timeout ${timeoutSeconds} s, ${healthyThreshold} up, ${unhealthyThreshold} down)`;
}

function mappingsText(mappings: readonly Mapping[]): string {
  return formatList(mappings.map(({ zone, address }) => (address ? `${zone} (${address})` : zone)));
}

export function titleOfResource(resource: Tagged): string {
  return 'kind' in resource
    ? titleOfBalancer(resource)
    : 'rules' in resource
      ? titleOfGroup(resource)
      : titleOfTargetGroup(resource);
}
