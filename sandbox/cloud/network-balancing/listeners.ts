import type { Account } from '../account.ts';
import { knownCertificate } from '../balancing/listeners.ts';
import { misconfigured, PORTS } from '../balancing/lookup.ts';
import { startWarmup } from '../traffic/warmup.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { buildListener, DEFAULT_TLS_POLICY } from './build.ts';
import {
  balancerUsing,
  carriesUdp,
  forwardsTo,
  listenerAt,
  paged,
  readProtocol,
  readReferences,
  requestedBalancer,
  requireOneSelector,
  targetGroupAt,
} from './lookup.ts';
import type { NetworkBalancer, NetworkListener, NetworkProtocol } from './state.ts';
import { tagsAtCreation } from './tags.ts';
import { checkTargetQuota } from './targets.ts';

type Settings = Omit<NetworkListener, 'arn' | 'tags'>;

const SETTINGS = ['protocol', 'port', 'targetGroupArn', 'certificateId', 'tlsPolicy', 'alpnPolicy'] as const;

const GROUP_PROTOCOLS: Record<NetworkProtocol, NetworkProtocol[]> = {
  TCP: ['TCP', 'TCP_UDP'],
  TLS: ['TCP', 'TLS'],
  UDP: ['UDP', 'TCP_UDP'],
  TCP_UDP: ['TCP_UDP'],
};

const TLS_POLICIES = [
  ...['2016-08', '2015-05', 'TLS-1-0-2015-04', 'TLS-1-1-2017-01', 'TLS-1-2-2017-01', 'TLS-1-2-Ext-2018-06'],
  ...['2018-06', '1-1-2019-08', '1-2-2019-08', '1-2-Res-2019-08', '1-2-Res-2020-10'].map(
    (name) => `FS-${name}`,
  ),
  ...['1-0', '1-1', '1-2', '1-2-Res', '1-2-Ext1', '1-2-Ext2', '1-3'].flatMap((name) => [
    `TLS13-${name}-2021-06`,
    `TLS13-${name}-FIPS-2023-04`,
  ]),
].map((name) => `ELBSecurityPolicy-${name}`);

const ALPN_POLICIES = ['HTTP1Only', 'HTTP2Only', 'HTTP2Optional', 'HTTP2Preferred', 'None'];

/** Asking again for the same listener succeeds. */
export function createListener(request: ApiRequest): Reply {
  const { account } = request;
  const balancer = requestedBalancer(request);
  const settings = readSettings(request, {});
  const tags = tagsAtCreation(request);
  const existing = balancer.listeners.find((old) =>
    SETTINGS.every((field) => old[field] === settings[field]),
  );
  if (existing) return { Listeners: [describeListener(balancer, existing)] };

  const listener = buildListener(account, balancer.arn, { ...settings, tags });
  setListeners(account, balancer, [...balancer.listeners, listener]);
  return { Listeners: [describeListener(balancer, listener)] };
}

/** What the request leaves out stays, except that leaving TLS drops its certificate and policies. */
export function modifyListener(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const [balancer, old] = listenerAt(state, params.required('ListenerArn'));
  const listener = { arn: old.arn, ...readSettings(request, old), tags: old.tags };
  setListeners(
    account,
    balancer,
    balancer.listeners.map((each) => (each === old ? listener : each)),
  );
  return { Listeners: [describeListener(balancer, listener)] };
}

export function deleteListener({ params, state }: ApiRequest): Reply {
  const [balancer, listener] = listenerAt(state, params.required('ListenerArn'));
  balancer.listeners = balancer.listeners.filter((each) => each !== listener);
  return {};
}

export function describeListeners(request: ApiRequest): Reply {
  const { params, state } = request;
  requireOneSelector(params, 'LoadBalancerArn', 'ListenerArns');
  const named = readReferences(params, 'ListenerArns').map((arn) => listenerAt(state, arn));
  const balancer = named[0]?.[0] ?? requestedBalancer(request);
  if (named.some(([owner]) => owner !== balancer))
    params.invalid('ListenerArns', 'must be of one load balancer');
  const { page, nextToken } = paged(
    request,
    named.length > 0 ? named.map(([, each]) => each) : balancer.listeners,
  );
  return { Listeners: page.map((listener) => describeListener(balancer, listener)), NextMarker: nextToken };
}

/** Checks that the balancer, as it would be, fits its listeners and their target groups. */
export function validateListeners(account: Account, balancer: NetworkBalancer): void {
  const { state } = account;
  const isDual = balancer.ipAddressType === 'dualstack';
  for (const listener of balancer.listeners) {
    const group = targetGroupAt(state, listener.targetGroupArn);
    if (!GROUP_PROTOCOLS[listener.protocol].includes(group.protocol)) {
      refuse(
        'IncompatibleProtocols',
        `A ${listener.protocol} listener cannot forward to the ${group.protocol} target group ${group.name}.`,
      );
    }
    if (group.vpcId !== balancer.vpcId) misconfigured(`The target group ${group.name} is in another VPC.`);
    if ((balancerUsing(state, group) ?? balancer).arn !== balancer.arn) {
      refuse('TargetGroupAssociationLimit', `The target group ${group.name} serves another load balancer.`);
    }
    if (group.ipAddressType === 'ipv6' && !isDual) misconfigured('An IPv6 target group needs dualstack.');
    if (isDual && carriesUdp(listener) && !(balancer.ipv6SourceNat && group.ipAddressType === 'ipv6')) {
      misconfigured(
        'UDP on a dualstack load balancer needs a prefix for IPv6 source NAT and an IPv6 target group.',
      );
    }
  }
  checkTargetQuota(account, balancer);
}

function setListeners(account: Account, balancer: NetworkBalancer, listeners: NetworkListener[]): void {
  const { listenersPerNetworkBalancer: quota } = account.quotas;
  // TCP and UDP cannot share a port either, except as one TCP_UDP listener.
  if (new Set(listeners.map(({ port }) => port)).size < listeners.length) {
    refuse('DuplicateListener', 'A listener already exists on this port for this load balancer.');
  }
  if (listeners.length > quota)
    refuse('TooManyListeners', `A load balancer can have at most ${quota} listeners.`);
  validateListeners(account, { ...balancer, listeners });
  for (const { targetGroupArn } of listeners) {
    const group = targetGroupAt(account.state, targetGroupArn);
    if (!forwardsTo(balancer, group))
      startWarmup(
        account,
        group,
        group.targets.map(({ id }) => id),
      );
  }
  balancer.listeners = listeners;
}

function readSettings(request: ApiRequest, old: Partial<Settings>): Settings {
  const { params } = request;
  const protocol = readProtocol(params) ?? old.protocol ?? params.missing('Protocol');
  const settings = {
    protocol,
    port: params.integer('Port', PORTS) ?? old.port ?? params.missing('Port'),
    targetGroupArn: readForwarding(params) ?? old.targetGroupArn ?? params.missing('DefaultActions'),
  };
  if (protocol === 'TLS') return { ...settings, ...readTls(request, old) };
  const misplaced = ['Certificates', 'SslPolicy', 'AlpnPolicy'].find(
    (name) => params.text(name) || params.list(name).length > 0,
  );
  return misplaced ? params.invalid(misplaced, `cannot be specified for a ${protocol} listener`) : settings;
}

function readForwarding(params: Params): string | undefined {
  const [action, ...others] = params.list('DefaultActions');
  if (!action) return undefined;
  if (others.length > 0 || action.required('Type') !== 'forward') {
    refuse('InvalidLoadBalancerAction', 'A network load balancer takes one action, of the type forward.');
  }
  return (action.child('ForwardConfig')?.list('TargetGroups')[0] ?? action).required('TargetGroupArn');
}

function readTls({ account, params }: ApiRequest, old: Partial<Settings>): Partial<Settings> {
  const [certificate, ...others] = params.list('Certificates');
  if (others.length > 0) refuse('TooManyCertificates', 'Exactly one default certificate must be specified.');
  const certificateId = certificate
    ? knownCertificate(account, certificate.required('CertificateArn'))
    : (old.certificateId ?? params.missing('Certificates'));
  // A new listener gets a default policy, but one that turns to TLS does not.
  if (old.protocol && old.protocol !== 'TLS') params.required('SslPolicy');
  const tlsPolicy = params.text('SslPolicy') ?? old.tlsPolicy ?? DEFAULT_TLS_POLICY;
  if (!TLS_POLICIES.includes(tlsPolicy)) refuse('SSLPolicyNotFound', `SSL policy '${tlsPolicy}' not found.`);
  const [alpnPolicy = old.alpnPolicy] = params.texts('AlpnPolicy');
  if (alpnPolicy && !ALPN_POLICIES.includes(alpnPolicy))
    refuse('ALPNPolicyNotFound', `ALPN policy '${alpnPolicy}' not found.`);
  const { listedCertificateIds } = old;
  return {
    certificateId,
    tlsPolicy,
    ...(alpnPolicy && { alpnPolicy }),
    ...(listedCertificateIds && { listedCertificateIds }),
  };
}

function describeListener(balancer: NetworkBalancer, listener: NetworkListener): Reply {
  const { targetGroupArn: TargetGroupArn, certificateId, alpnPolicy } = listener;
  return {
    ListenerArn: listener.arn,
    LoadBalancerArn: balancer.arn,
    Protocol: listener.protocol,
    Port: listener.port,
    Certificates: certificateId && [{ CertificateArn: certificateId }],
    SslPolicy: listener.tlsPolicy,
    AlpnPolicy: alpnPolicy && [alpnPolicy],
    DefaultActions: [
      { Type: 'forward', TargetGroupArn, ForwardConfig: { TargetGroups: [{ TargetGroupArn }] } },
    ],
  };
}
