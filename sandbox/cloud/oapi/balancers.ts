import { readAccessLog } from '../balancing/attributes.ts';
import { readHealthCheck } from '../balancing/backends.ts';
import {
  BALANCER_NAME,
  deleteLoadBalancer as deleteOnLbu,
  provision,
  readScheme,
} from '../balancing/lifecycle.ts';
import { addListeners, readListeners, replaceCertificate } from '../balancing/listeners.ts';
import { listenerOn, PORTS } from '../balancing/lookup.ts';
import { groupsOrDefault, place } from '../balancing/placement.ts';
import { withAddedTags } from '../balancing/tags.ts';
import { isPublicSubnet } from '../relations.ts';
import type { Balancer } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { ACCESS_LOG_FIELDS, describeBalancer, LISTENER_FIELDS } from './balancer-listing.ts';
import { writableBalancer } from './balancer-states.ts';
import { claimablePublicIp } from './public-ips.ts';

/** An update makes exactly one of these. */
const CHANGES = ['PublicIp', 'SecurityGroups', 'HealthCheck', 'AccessLog', 'ServerCertificateId'];

/** Unlike LBU, this refuses a name that is taken even when the settings are the same. */
export function createLoadBalancer(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const name = params.required('LoadBalancerName');
  if (!BALANCER_NAME.test(name)) refuse('4036', `The load balancer name '${name}' is not valid.`);
  const scheme = readScheme(params, 'LoadBalancerType');
  if (params.has('LoadBalancerType') && params.list('SubregionNames').length > 0) {
    refuse('3002', 'LoadBalancerType applies only to a load balancer in a Net.');
  }
  if (scheme === 'internet-facing') requireReachable(request);
  const balancer = provision(account, {
    name,
    scheme,
    listeners: readListeners(request, LISTENER_FIELDS),
    tags: withAddedTags(account, {}, params.list('Tags')),
    ...place(account, scheme, {
      subnetIds: params.texts('Subnets'),
      zones: params.texts('SubregionNames'),
      groupIds: readGroupIds(request),
    }),
    ...(params.has('PublicIp') && { publicIp: chosenIp(request, scheme, state.balancers.get(name)) }),
  });
  return { LoadBalancer: describeBalancer(request, balancer, 'provisioning') };
}

export function deleteLoadBalancer(request: ApiRequest): Reply {
  const balancer = writableBalancer(request);
  deleteOnLbu(request);
  return { LoadBalancer: describeBalancer(request, balancer, 'deleting') };
}

export function createLoadBalancerListeners(request: ApiRequest): Reply {
  const balancer = writableBalancer(request);
  addListeners(request, balancer, LISTENER_FIELDS);
  return { LoadBalancer: describeBalancer(request, balancer) };
}

/** Unlike LBU, this refuses a port that has no listener. */
export function deleteLoadBalancerListeners(request: ApiRequest): Reply {
  const balancer = writableBalancer(request);
  const removed = request.params
    .requiredTexts('LoadBalancerPorts')
    .map((port) => listenerOn(balancer, Number(port)));
  balancer.listeners = balancer.listeners.filter((listener) => !removed.includes(listener));
  return { LoadBalancer: describeBalancer(request, balancer) };
}

export function updateLoadBalancer(request: ApiRequest): Reply {
  const { account, params } = request;
  const balancer = writableBalancer(request, 'update');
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
    balancer.groupIds = groupsOrDefault(account, balancer.vpcId, readGroupIds(request));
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

/** OAPI has a code for each of these, where LBU has one for all that is wrong with a subnet. */
function requireReachable({ params, state }: ApiRequest): void {
  const subnet = state.subnets.get(params.texts('Subnets')[0] ?? '');
  if (!subnet) return;
  if (!state.vpcs.get(subnet.vpcId)?.internetGatewayId) refuse('1003', 'The Net has no internet service.');
  if (!isPublicSubnet(state, subnet)) refuse('9045', `The subnet ${subnet.id} is not public.`);
}

function readGroupIds({ account, params }: ApiRequest): string[] {
  const ids = params.texts('SecurityGroups');
  if (ids.length > account.quotas.groupsPerBalancer) refuse('10036', 'There are too many security groups.');
  return ids;
}
