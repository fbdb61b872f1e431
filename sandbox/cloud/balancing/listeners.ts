import type { Account } from '../account.ts';
import type { Balancer, Listener, ListenerProtocol } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { listenerOn, misconfigured, PORTS, requestedBalancer } from './lookup.ts';
import { giveDefaultTlsPolicy } from './policies.ts';

/** What an API calls each field of a listener. */
export type ListenerFields = Record<Exclude<keyof Listener, 'policyNames'>, string>;

export const CLASSIC_FIELDS: ListenerFields = {
  protocol: 'Protocol',
  port: 'LoadBalancerPort',
  instanceProtocol: 'InstanceProtocol',
  instancePort: 'InstancePort',
  certificateId: 'SSLCertificateId',
};

const PROTOCOLS: ListenerProtocol[] = ['TCP', 'SSL', 'HTTP', 'HTTPS'];

const isSecure = (protocol: ListenerProtocol) => protocol === 'SSL' || protocol === 'HTTPS';
const isHttp = (protocol: ListenerProtocol) => protocol.startsWith('HTTP');

export function readListeners({ account, params }: ApiRequest, fields: ListenerFields): Listener[] {
  return params.requiredList('Listeners').map((member) => {
    const protocol = readProtocol(member, fields.protocol);
    const plain = isHttp(protocol) ? 'HTTP' : 'TCP';
    const instanceProtocol = member.has(fields.instanceProtocol)
      ? readProtocol(member, fields.instanceProtocol)
      : plain;
    if (account.dialect.pairsListenerProtocols && isHttp(protocol) !== isHttp(instanceProtocol)) {
      member.invalid(fields.instanceProtocol, `cannot be used behind ${protocol}`);
    }
    if (!isSecure(protocol) && member.text(fields.certificateId)) {
      member.invalid(fields.certificateId, `cannot be used with ${protocol}`);
    }
    return {
      protocol,
      port: member.requiredInteger(fields.port, PORTS),
      instanceProtocol,
      instancePort: member.requiredInteger(fields.instancePort, PORTS),
      ...(isSecure(protocol) && {
        certificateId: knownCertificate(account, member.required(fields.certificateId)),
      }),
      policyNames: [],
    };
  });
}

export function isSameListener(a: Listener, b: Listener): boolean {
  return (Object.keys(CLASSIC_FIELDS) as (keyof ListenerFields)[]).every((field) => a[field] === b[field]);
}

/** Checks that one balancer can have all of these. */
export function requireCompatible({ dialect, quotas }: Account, listeners: Listener[]): void {
  if (listeners.length > quotas.listenersPerBalancer) {
    refuse('TooManyListeners', `A load balancer can have at most ${quotas.listenersPerBalancer} listeners.`);
  }
  for (const [index, { port, instancePort, instanceProtocol }] of listeners.entries()) {
    for (const other of listeners.slice(0, index)) {
      if (other.port === port) refuse('DuplicateListener', `A listener already exists on port ${port}.`);
      const disagrees =
        other.instancePort === instancePort &&
        isSecure(other.instanceProtocol) !== isSecure(instanceProtocol);
      if (disagrees && dialect.pairsListenerProtocols) {
        misconfigured(`The instance port ${instancePort} cannot take both secure and plain protocols.`);
      }
    }
  }
}

export function createLoadBalancerListeners(request: ApiRequest): Reply {
  addListeners(request, requestedBalancer(request), CLASSIC_FIELDS);
  return {};
}

export function addListeners(request: ApiRequest, balancer: Balancer, fields: ListenerFields): void {
  const { account } = request;
  const isHarmlessRepeat = (listener: Listener) =>
    account.behaviour.repeatListener === 'accepted' &&
    balancer.listeners.some((old) => isSameListener(old, listener));
  const added = readListeners(request, fields).filter((listener) => !isHarmlessRepeat(listener));
  requireCompatible(account, [...balancer.listeners, ...added]);
  balancer.listeners.push(...added);
  giveDefaultTlsPolicy(account, balancer, added);
}

export function deleteLoadBalancerListeners(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  const ports = request.params.requiredTexts('LoadBalancerPorts').map(Number);
  balancer.listeners = balancer.listeners.filter(({ port }) => !ports.includes(port));
  return {};
}

export function setLoadBalancerListenerSslCertificate(request: ApiRequest): Reply {
  replaceCertificate(request, requestedBalancer(request), request.params.required('SSLCertificateId'));
  return {};
}

export function replaceCertificate(
  { account, params }: ApiRequest,
  balancer: Balancer,
  certificateId: string,
): void {
  const listener = listenerOn(balancer, params.requiredInteger('LoadBalancerPort', PORTS));
  if (!isSecure(listener.protocol)) misconfigured(`The listener on port ${listener.port} does not use TLS.`);
  listener.certificateId = knownCertificate(account, certificateId);
}

export function knownCertificate({ state }: Account, id: string): string {
  return state.certificates.has(id)
    ? id
    : refuse('CertificateNotFound', `Server Certificate not found for the key: ${id}`);
}

function readProtocol(member: Params, name: string): ListenerProtocol {
  const given = member.required(name).toUpperCase();
  return (
    PROTOCOLS.find((protocol) => protocol === given) ??
    member.invalid(name, `must be one of ${PROTOCOLS.join(', ')}`)
  );
}
