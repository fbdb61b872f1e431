import { type AccessLogFields, describeAccessLog, readAccessLog } from '../balancing/attributes.ts';
import { readHealthCheck } from '../balancing/backends.ts';
import { describeListener, sourceGroupOf } from '../balancing/describe.ts';
import { BALANCER_NAME, provision, readScheme } from '../balancing/lifecycle.ts';
import { type ListenerFields, readListeners, replaceCertificate } from '../balancing/listeners.ts';
import { PORTS, requestedBalancer } from '../balancing/lookup.ts';
import { place, usableGroups } from '../balancing/placement.ts';
import { tagList, withAddedTags } from '../balancing/tags.ts';
import { balancersWithInterfaces, isStarting } from '../relations.ts';
import type { Balancer, HealthCheck } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { readFilters } from './filters.ts';
import { claimablePublicIp } from './public-ips.ts';

const LISTENER_FIELDS: ListenerFields = {
  protocol: 'LoadBalancerProtocol',
  port: 'LoadBalancerPort',
  instanceProtocol: 'BackendProtocol',
  instancePort: 'BackendPort',
  certificateId: 'ServerCertificateId',
};

const ACCESS_LOG_FIELDS: AccessLogFields = {
  enabled: 'IsEnabled',
  bucket: 'OsuBucketName',
  prefix: 'OsuBucketPrefix',
  interval: 'PublicationInterval',
};

/** An update makes exactly one of these. */
export const CHANGES = ['PublicIp', 'SecurityGroups', 'HealthCheck', 'AccessLog', 'ServerCertificateId'];

/** Unlike LBU, this refuses a name that is taken even when the settings are the same. */
export function createLoadBalancer(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const name = params.required('LoadBalancerName');
  if (!BALANCER_NAME.test(name)) refuse('4036', `The load balancer name '${name}' is not valid.`);
  const scheme = readScheme(params, 'LoadBalancerType');
  const balancer = provision(account, {
    name,
    scheme,
    listeners: readListeners(request, LISTENER_FIELDS),
    tags: withAddedTags(account, {}, params.list('Tags')),
    ...place(account, scheme, {
      subnetIds: params.texts('Subnets'),
      zones: params.texts('SubregionNames'),
      groupIds: params.texts('SecurityGroups'),
    }),
    ...(params.has('PublicIp') && { publicIp: chosenIp(request, scheme, state.balancers.get(name)) }),
  });
  return { LoadBalancer: describeBalancer(request, balancer) };
}

export function readLoadBalancers(request: ApiRequest): Reply {
  const matches = readFilters<Balancer>(request.params, {
    LoadBalancerNames: ({ name }) => [name],
    States: (balancer) => [stateOf(request, balancer)],
  });
  const found = balancersWithInterfaces(request.state).filter(matches);
  return { LoadBalancers: found.map((balancer) => describeBalancer(request, balancer)) };
}

export function updateLoadBalancer(request: ApiRequest): Reply {
  const { account, params } = request;
  const balancer = requestedBalancer(request);
  const changes = CHANGES.filter((name) => params.has(name));
  if (changes.length === 0) params.missing(CHANGES.join(' or '));
  if (changes.length > 1) refuse('3002', `Only one of ${changes.join(' and ')} can be changed at a time.`);

  const healthCheck = params.child('HealthCheck');
  const accessLog = params.child('AccessLog');
  if (healthCheck) {
    const port = healthCheck.requiredInteger('Port', PORTS);
    const protocol = healthCheck.required('Protocol');
    const path = healthCheck.text('Path') ?? (protocol.startsWith('HTTP') ? '/' : '');
    balancer.healthCheck = readHealthCheck(
      account,
      healthCheck,
      `${protocol}:${port}${path}`,
      'CheckInterval',
    );
  } else if (accessLog) {
    balancer.attributes.accessLog = readAccessLog(
      account,
      accessLog,
      ACCESS_LOG_FIELDS,
      balancer.attributes.accessLog,
    );
  } else if (params.has('PublicIp')) {
    balancer.publicIp = chosenIp(request, balancer.scheme, balancer);
  } else if (params.has('SecurityGroups')) {
    balancer.groupIds = usableGroups(account, balancer.vpcId, params.requiredTexts('SecurityGroups'));
  } else {
    replaceCertificate(request, balancer, params.required('ServerCertificateId'));
  }
  return { LoadBalancer: describeBalancer(request, balancer) };
}

/** An empty address asks for one of Outscale's own. */
function chosenIp(request: ApiRequest, scheme: Balancer['scheme'], claimant: Balancer | undefined): string {
  const { account, params } = request;
  if (scheme === 'internal') params.invalid('PublicIp', 'applies only to an internet-facing load balancer');
  return params.text('PublicIp') === '' ? account.newPublicIp() : claimablePublicIp(request, claimant);
}

function stateOf({ account, state }: ApiRequest, balancer: Balancer): string {
  if (state.balancers.get(balancer.name) !== balancer) return 'deleting';
  return isStarting(account, balancer) ? 'starting' : 'active';
}

function describeBalancer(request: ApiRequest, balancer: Balancer): Reply {
  const State = stateOf(request, balancer);
  const [SecurityGroupAccountId, SecurityGroupName] = sourceGroupOf(request, balancer);
  return {
    LoadBalancerName: balancer.name,
    LoadBalancerType: balancer.scheme,
    DnsName: balancer.dnsName,
    State,
    PublicIp: State === 'starting' ? undefined : balancer.publicIp,
    PrivateIp: balancer.vpcId && balancer.privateIp,
    NetId: balancer.vpcId,
    Subnets: balancer.subnetIds,
    SubregionNames: balancer.zones,
    SecurityGroups: balancer.groupIds,
    SourceSecurityGroup: { SecurityGroupAccountId, SecurityGroupName },
    Listeners: balancer.listeners.map((listener) => ({
      ...describeListener(listener, LISTENER_FIELDS),
      PolicyNames: [...listener.policyNames, ...(balancer.backendPolicies[listener.instancePort] ?? [])],
    })),
    HealthCheck: describeHealthCheck(balancer.healthCheck),
    BackendVmIds: balancer.instanceIds,
    AccessLog: describeAccessLog(balancer.attributes.accessLog, ACCESS_LOG_FIELDS),
    Tags: tagList(balancer.tags),
  };
}

function describeHealthCheck(check: HealthCheck): Reply {
  const [, Protocol, port, Path] = /^(\w+):(\d+)(.+)?$/.exec(check.target) ?? [];
  return {
    Protocol,
    Port: Number(port),
    Path,
    CheckInterval: check.interval,
    Timeout: check.timeout,
    HealthyThreshold: check.healthyThreshold,
    UnhealthyThreshold: check.unhealthyThreshold,
  };
}
