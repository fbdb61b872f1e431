import { isDeepStrictEqual } from 'node:util';
import { sameMembers, unique, without } from '../../base/lists.ts';
import { PROXY_POLICY } from '../../cloud/model/defaults.ts';
import type { Balancer, Listener, Policy } from '../../cloud/model/resources.ts';
import type { PlanContext } from '../plan/context.ts';
import type { Step } from '../steps/steps.ts';
import { type ClassicSpec, TLS_POLICY_PREFIX } from './spec.ts';

const PREDEFINED_TLS_POLICY = /^ELBS(ecurityPolicy|ample)-/;

/** The listeners of a classic balancer and their policies, as far as the plan needs them. */
export type Listening = Pick<
  Balancer,
  'name' | 'listeners' | 'policyNames' | 'stickinessPolicyNames' | 'listenerPolicies' | 'backendPolicies'
>;

export function planProxyProtocol(
  { listeners, proxiedPorts }: ClassicSpec,
  live: Listening,
  replaced: readonly Listener[],
): Step[] {
  const { name } = live;
  // LBU may report a backend port's policies on its listeners instead.
  const policiesOf = (backendPort: number): string[] => [
    ...(live.backendPolicies.get(backendPort) ?? []),
    ...live.listeners
      .filter((listener) => listener.backendPort === backendPort)
      .flatMap(
        ({ port }) => live.listenerPolicies.get(port)?.filter((policy) => policy === PROXY_POLICY.name) ?? [],
      ),
  ];
  // Then a port that no listener uses may still have the policy from earlier, and no read shows it.
  const mayHideIt = (port: number): boolean =>
    live.policyNames.includes(PROXY_POLICY.name) &&
    !live.backendPolicies.has(port) &&
    !live.listeners.some(({ backendPort }) => backendPort === port);
  // A policy that is on a listener goes with it.
  const keepsIt = (listener: Listener): boolean =>
    [
      ...(live.backendPolicies.get(listener.backendPort) ?? []),
      ...(replaced.includes(listener) ? [] : (live.listenerPolicies.get(listener.port) ?? [])),
    ].includes(PROXY_POLICY.name);
  const steps = unique(listeners.map(({ backendPort }) => backendPort)).flatMap((port): Step[] => {
    const present = policiesOf(port);
    const isWanted = proxiedPorts.includes(port);
    const isOn = present.includes(PROXY_POLICY.name);
    const staysOn = listeners.filter(({ backendPort }) => backendPort === port).every(keepsIt);
    if (isWanted ? staysOn : !isOn && !mayHideIt(port)) return [];
    const others = present.filter((policy) => policy !== PROXY_POLICY.name);
    const policyNames = isWanted ? [...others, PROXY_POLICY.name] : others;
    return [
      {
        role: 'extra',
        action: { kind: 'set-backend-policies', name, port, policyNames },
        settings: ['proxyProtocol'],
      },
    ];
  });
  return steps.length > 0 && proxiedPorts.length > 0
    ? [...definePolicy(live, PROXY_POLICY), ...steps]
    : steps;
}

export function planTlsPolicy(
  context: PlanContext,
  { listeners, tlsPolicy, keptTlsPolicyPorts }: ClassicSpec,
  live: Listening,
  replaced: readonly Listener[],
): Step[] {
  const { name } = live;
  const hint = `Check ${context.settings.keyOf('tlsPolicy')}.`;
  const reference = tlsPolicy?.attributes['Reference-Security-Policy'] ?? '';
  const isCustom = live.policyNames.includes(reference) && !PREDEFINED_TLS_POLICY.test(reference);
  const wanted = isCustom ? reference : tlsPolicy?.name;
  const cloudDefault = live.policyNames.filter((policy) => PREDEFINED_TLS_POLICY.test(policy)).slice(0, 1);

  const steps = listeners.flatMap((listener): Step[] => {
    const { port, certificate } = listener;
    const isNew = replaced.includes(listener);
    if (certificate === undefined || (keptTlsPolicyPorts.includes(port) && !isNew)) return [];
    const present = isNew ? [] : (live.listenerPolicies.get(port) ?? []);
    const sticky = present.filter((policy) => live.stickinessPolicyNames.includes(policy));
    const before = isNew ? [] : tlsPoliciesOf(live, port);
    const after = wanted === undefined ? cloudDefault : [wanted];
    const isSatisfied =
      wanted === undefined
        ? !before.some((policy) => policy.startsWith(TLS_POLICY_PREFIX))
        : sameMembers(before, after) || isDeepStrictEqual(before, [reference]);
    const action = { kind: 'set-listener-policies', name, port, policyNames: [...sticky, ...after] } as const;
    return isSatisfied ? [] : [{ role: 'extra', action, hint, settings: ['tlsPolicy'] }];
  });
  return steps.length > 0 && tlsPolicy && !isCustom
    ? [...definePolicy(live, tlsPolicy).map((step) => ({ ...step, hint })), ...steps]
    : steps;
}

export function tlsPoliciesOf(live: Listening, port: number): string[] {
  return without(live.listenerPolicies.get(port) ?? [], [...live.stickinessPolicyNames, PROXY_POLICY.name]);
}

function definePolicy(live: Listening, policy: Policy): Step[] {
  if (live.policyNames.includes(policy.name)) return [];
  return [{ role: 'extra', action: { kind: 'create-policy', name: live.name, policy } }];
}
