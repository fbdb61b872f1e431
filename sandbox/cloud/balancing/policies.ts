import { isDeepStrictEqual } from 'node:util';
import type { Account } from '../account.ts';
import type { Balancer, Listener, Policy } from '../state.ts';
import { type ApiRequest, notImplemented, refuse, type Reply } from '../wire/action.ts';
import { listenerOn, misconfigured, PORTS, requestedBalancer } from './lookup.ts';

const PROXY_TYPE = 'ProxyProtocolPolicyType';
const TLS_TYPE = 'SSLNegotiationPolicyType';
const REFERENCE = 'Reference-Security-Policy';

/** The predefined policies of classic balancers, which lack the newer ones of network balancers. */
const PREDEFINED = ['2016-08', 'TLS-1-2-2017-01', 'TLS-1-1-2017-01', '2015-05', '2015-03', '2015-02'].map(
  (suffix) => `ELBSecurityPolicy-${suffix}`,
);

export function createLoadBalancerPolicy(request: ApiRequest): Reply {
  const { account, params } = request;
  const balancer = requestedBalancer(request);
  const name = params.required('PolicyName');
  const type = params.required('PolicyTypeName');
  if (!/^[a-z\d-]+$/i.test(name)) params.invalid('PolicyName', 'may hold only letters, digits and hyphens');
  if (!account.dialect.policyTypes.includes(type)) {
    refuse(account.dialect.unknownPolicyTypeCode, `The policy type ${type} is not supported.`);
  }
  const attributes = Object.fromEntries(
    params
      .list('PolicyAttributes')
      .map((each) => [each.required('AttributeName'), each.required('AttributeValue')]),
  );
  const reference = attributes[REFERENCE];
  if (reference !== undefined && !PREDEFINED.includes(reference)) {
    misconfigured(`The referenced security policy ${reference} does not exist.`);
  }
  if (type === PROXY_TYPE && !/^(true|false)$/i.test(attributes.ProxyProtocol ?? '')) {
    misconfigured('The attribute ProxyProtocol must be true or false.');
  }
  const policy = { name, type, attributes };
  const existing = balancer.policies.find((each) => each.name === name);
  if (!existing) balancer.policies.push(policy);
  else if (!account.dialect.acceptsRepeatedPolicy || !isDeepStrictEqual(existing, policy)) {
    refuse('DuplicatePolicyName', `The policy ${name} already exists for ${balancer.name}.`);
  }
  return {};
}

export function deleteLoadBalancerPolicy(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  const name = request.params.required('PolicyName');
  const uses = [
    ...balancer.listeners.map(({ policyNames }) => policyNames),
    ...Object.values(balancer.backendPolicies),
  ];
  if (uses.flat().includes(name)) misconfigured(`The policy ${name} is in use.`);
  balancer.policies = balancer.policies.filter((policy) => policy.name !== name);
  return {};
}

export function describeLoadBalancerPolicies(request: ApiRequest): Reply {
  const { account, params } = request;
  if (account.behaviour.describePolicies === 'refused') notImplemented('DescribeLoadBalancerPolicies');
  const policies = params.has('LoadBalancerName')
    ? requestedBalancer(request).policies
    : PREDEFINED.map(predefined);
  const named = params.texts('PolicyNames').map((name) => policyNamed(policies, name));
  const PolicyDescriptions = (named.length > 0 ? named : policies).map(({ name, type, attributes }) => ({
    PolicyName: name,
    PolicyTypeName: type,
    PolicyAttributeDescriptions: Object.entries(attributes).map(([AttributeName, AttributeValue]) => ({
      AttributeName,
      AttributeValue,
    })),
  }));
  return { PolicyDescriptions };
}

export function setLoadBalancerPoliciesOfListener(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  const listener = listenerOn(balancer, request.params.requiredInteger('LoadBalancerPort', PORTS));
  const names = readPolicyNames(request, balancer, TLS_TYPE);
  if (names.length > 0 && !listener.certificateId)
    misconfigured(`The listener on port ${listener.port} does not use TLS.`);
  if (names.length > 1) misconfigured('A listener can have only one negotiation policy.');
  listener.policyNames = names;
  return {};
}

export function setLoadBalancerPoliciesForBackendServer(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  const port = request.params.requiredInteger('InstancePort', PORTS);
  const names = readPolicyNames(request, balancer, PROXY_TYPE);
  const hasListener = balancer.listeners.some(({ instancePort }) => instancePort === port);
  if (!hasListener && request.account.dialect.backendPolicyNeedsListener) {
    misconfigured(`No listener forwards to the instance port ${port}.`);
  }
  const entries = Object.entries({ ...balancer.backendPolicies, [port]: names });
  balancer.backendPolicies = Object.fromEntries(entries.filter(([, kept]) => kept.length > 0));
  return {};
}

export function giveDefaultTlsPolicy({ dialect }: Account, balancer: Balancer, added: Listener[]): void {
  const name = dialect.defaultTlsPolicy;
  const secure = added.filter(({ certificateId }) => certificateId);
  if (name === undefined || secure.length === 0) return;
  if (!balancer.policies.some((policy) => policy.name === name)) balancer.policies.push(predefined(name));
  for (const listener of secure) listener.policyNames = [name];
}

export function sendsProxyHeader({ policies, backendPolicies }: Balancer, instancePort: number): boolean {
  const isOn = ({ type, attributes }: Policy) =>
    type === PROXY_TYPE && attributes.ProxyProtocol?.toLowerCase() === 'true';
  return policies.some((policy) => isOn(policy) && backendPolicies[instancePort]?.includes(policy.name));
}

/** An empty list clears the policies, but the list must be there. */
function readPolicyNames({ params }: ApiRequest, { policies }: Balancer, type: string): string[] {
  if (!params.has('PolicyNames')) params.missing('PolicyNames');
  const names = [...new Set(params.texts('PolicyNames'))];
  const wrongType = names.find((name) => policyNamed(policies, name).type !== type);
  return wrongType === undefined
    ? names
    : misconfigured(`The policy ${wrongType} is not of the type ${type}.`);
}

function policyNamed(policies: Policy[], name: string): Policy {
  return (
    policies.find((policy) => policy.name === name) ??
    refuse('PolicyNotFound', `There is no policy named ${name}.`)
  );
}

function predefined(name: string): Policy {
  return { name, type: TLS_TYPE, attributes: { [REFERENCE]: name } };
}
