import type { Operation } from '../drivers/operations.ts';
import type { Capability } from '../model/capabilities.ts';
import type { Profile } from '../profiles/profile.ts';

export interface CapabilityEntry {
  /** The capability is on once the first operation is allowed, and off while any of them is denied. */
  readonly operations: readonly [Operation, ...Operation[]];
  readonly adds: string;
  readonly without: string;
}

/** In the order of the docs, which is also the order in which their rights are tried. */
export const CAPABILITIES: Readonly<Record<Capability, CapabilityEntry>> = {
  'read-balancer-tags': {
    operations: ['read-balancer-tags', 'read-network-tags'],
    adds: "A balancer's own tags prove whose it is",
    without: "Its name, its group or the Service's status proves it. On AWS, a chosen name is not used",
  },
  'route-tables': {
    operations: ['read-route-tables'],
    adds: 'Public subnets are told from private ones',
    without: 'Role tags or the annotation choose the subnet, and no pod routes are managed',
  },
  'balancer-attributes': {
    operations: ['read-balancer-attributes', 'set-attributes'],
    adds: 'Idle timeout, draining and access logs',
    without: "The cloud's defaults",
  },
  'proxy-protocol': {
    operations: ['set-backend-policies', 'create-proxy-policy', 'read-balancer-policies'],
    adds: 'The PROXY protocol',
    without: 'The setting is not changed',
  },
  'balancer-addresses': {
    operations: ['read-balancer-addresses'],
    adds: "A balancer's IP in the Service's status",
    without: 'Its host name',
  },
  'public-ips': {
    operations: ['read-public-ips', 'create-balancer-with-ip', 'set-public-ip', 'read-balancer-addresses'],
    adds: 'A chosen public IP, or one from a pool',
    without: 'A Service that asks for one gets no other address in its place',
  },
  'change-balancer-groups': {
    operations: ['set-groups'],
    adds: "A live balancer's security groups can change",
    without: 'It keeps its groups',
  },
  'swap-certificate': {
    operations: ['set-certificate'],
    adds: 'A certificate is changed in place',
    without: 'The listener is replaced, which drops its connections',
  },
  'change-balancer-tags': {
    operations: ['add-balancer-tags', 'add-network-tags'],
    adds: "A live balancer's tags can change",
    without:
      "It keeps the tags that it was created with. State is stored in its group's tags or the Service's status",
  },
  'remove-group-tags': {
    operations: ['remove-group-tags'],
    adds: 'Tags are removed from security groups',
    without: "Outrigger's own tags are emptied, and a user's tags stay",
  },
  routes: {
    operations: ['create-route', 'delete-route', 'disable-source-check'],
    adds: 'Pod routes, with `--cluster-cidr`',
    without: 'Each Node that lacks a route gets an event',
  },
  'remove-balancer-tags': {
    operations: ['remove-balancer-tags', 'remove-network-tags'],
    adds: 'Tags are removed from balancers and target groups',
    without: "Outrigger's own tags are emptied, and a user's tags stay",
  },
  'tls-policy': {
    operations: ['set-listener-policies', 'create-tls-policy'],
    adds: 'A chosen TLS negotiation policy',
    without: "The cloud's default",
  },
  'backend-health': {
    operations: ['read-backend-health'],
    adds: "The health of a classic balancer's or an LBU's backends is read",
    without:
      "`BackendsHealthy` is Unknown. A last backend stays only until a new one is registered, and a new balancer's address is published after a fixed wait",
  },
  'change-nlb-groups': {
    operations: ['set-network-groups'],
    adds: "A live NLB's security groups can change",
    without: 'It keeps its groups',
  },
  'change-nlb-subnets': {
    operations: ['set-subnets'],
    adds: "A live NLB's subnets can change",
    without: 'It keeps its zones',
  },
  'change-nlb-ip-families': {
    operations: ['set-dual-stack'],
    adds: "A live NLB's IP families can change",
    without: 'It keeps its families',
  },
  'target-group-attributes': {
    operations: ['read-target-attributes', 'set-target-attributes'],
    adds: 'Target group attributes, such as the PROXY protocol on an NLB',
    without: "The cloud's defaults",
  },
  'several-certificates': {
    operations: ['read-listener-certificates', 'add-listener-certificate', 'remove-listener-certificate'],
    adds: 'An NLB serves every certificate that the Service lists',
    without: 'It serves the first',
  },
  'account-limits': {
    operations: ['read-account-limits'],
    adds: "The account's own NLB quotas",
    without: 'The published default quotas',
  },
  'interface-source-check': {
    operations: ['disable-interface-source-check'],
    adds: 'On a routed instance with several interfaces, the source check is turned off on the first',
    without: 'It is turned off on the instance',
  },
  'zone-ids': {
    operations: ['read-zone-ids'],
    adds: 'The zone ID label on Nodes',
    without: 'Nodes are initialised without it',
  },
  'instance-topology': {
    operations: ['read-topology'],
    adds: 'Network topology labels on Nodes',
    without: 'Nodes are initialised without them',
  },
  fargate: {
    operations: ['read-fargate-machines'],
    adds: 'Fargate Nodes',
    without: 'They are neither initialised nor deleted',
  },
  'tag-instances': {
    operations: ['add-instance-tags'],
    adds: 'The tagging controller tags instances',
    without: 'Each Node gets an event',
  },
  'untag-instances': {
    operations: ['remove-instance-tags'],
    adds: "A deleted Node's instance loses the tags of `--tags`",
    without: 'It keeps them',
  },
};

export function capabilitiesOf({ rights }: Profile): Capability[] {
  return (Object.keys(CAPABILITIES) as Capability[]).filter((name) => rights.capabilities.includes(name));
}
