import { isDeepStrictEqual } from 'node:util';
import { mention, sameMembers, unique } from '../../base/lists.ts';
import { PROXY_POLICY } from '../../cloud/balancing/balancer-writes.ts';
import type { Balancer, Listener, Policy } from '../../cloud/model.ts';
import { type ClassicShape, TLS_POLICY_PREFIX } from '../desired/classic.ts';
import type { Draft } from '../desired/draft.ts';
import type { Step } from './steps.ts';

const PREDEFINED_TLS_POLICY = /^ELBS(ecurityPolicy|ample)-/;
const LAST_PORT = 65535;

/** The listeners of a classic balancer and their policies, as far as the plan needs them. */
export type Listening = Pick<
  Balancer,
  'name' | 'listeners' | 'policyNames' | 'stickinessPolicyNames' | 'listenerPolicies' | 'backendPolicies'
>;

export function titleOfBalancer({ name }: { readonly name: string }): string {
  return `load balancer ${name}`;
}

export function describeListener({ protocol, port, backendProtocol, backendPort }: Listener): string {
  return `${protocol} ${port} to ${backendProtocol} ${backendPort}`;
}

/** `removals` wait until the health check has left their ports. */
export function planListeners(
  draft: Draft,
  shape: ClassicShape,
  live: Listening,
): { changes: Step[]; removals: Step[] } {
  const { name } = live;
  const hint = `Check ${draft.settings.keyOf('certificate')}.`;
  const [added, replaced, swaps]: [Listener[], Listener[], Step[]] = [[], [], []];
  for (const wanted of shape.listeners) {
    const { port, certificate } = wanted;
    const present = live.listeners.find((listener) => listener.port === port);
    if (!present) added.push(wanted);
    else if (needsReplacing(draft, present, wanted)) replaced.push(wanted);
    else if (
      certificate !== undefined &&
      present.certificate !== undefined &&
      certificate.toLowerCase() !== present.certificate.toLowerCase()
    ) {
      const change = {
        resource: titleOfBalancer(live),
        part: `certificate on ${port}`,
        before: present.certificate,
        after: certificate,
      };
      swaps.push({
        role: 'extra',
        action: { kind: 'set-certificate', name, port, certificate },
        change,
        hint,
      });
    }
  }

  const add = (listeners: readonly Listener[]): Step => ({
    role: 'path',
    action: { kind: 'add-listeners', name, listeners },
    change: {
      resource: titleOfBalancer(live),
      part: 'listener',
      after: mention(listeners.map(describeListener)),
    },
    ...(listeners.some(({ certificate }) => certificate) && { hint }),
  });
  const remove = (listeners: readonly Listener[]): Step => ({
    role: 'path',
    action: { kind: 'remove-listeners', name, ports: listeners.map(({ port }) => port) },
    change: {
      resource: titleOfBalancer(live),
      part: 'listener',
      before: mention(listeners.map(describeListener)),
    },
  });
  const isOn = (listeners: readonly Listener[], { port }: Listener): boolean =>
    listeners.some((other) => other.port === port);
  const trial = trialListeners(live, shape.listeners, replaced);
  const outgoing = [...live.listeners.filter((listener) => isOn(replaced, listener)), ...trial];
  const unwanted = live.listeners.filter((listener) => !isOn(shape.listeners, listener));

  return {
    changes: [
      ...(added.length + trial.length > 0 ? [add([...added, ...trial])] : []),
      ...(replaced.length > 0
        ? [remove(outgoing), add(replaced)].map((step) => ({ ...step, disruptive: true }))
        : []),
      ...planProxyProtocol(shape, live),
      ...swaps,
      ...planTlsPolicy(draft, shape, live, replaced),
    ],
    removals: unwanted.length > 0 ? [{ ...remove(unwanted), disruptive: true }] : [],
  };
}

function needsReplacing(
  { service, settings, past, findings }: Draft,
  present: Listener,
  wanted: Listener,
): boolean {
  const [before, after] = [describeListener(present), describeListener(wanted)];
  if (before === after) return false;
  // The predecessors disagree on protocols without a certificate, and miss a TLS port that follows a space.
  const hasSpacedPorts = Object.entries(service.metadata.annotations).some(
    ([key, raw]) => key.endsWith('-ssl-ports') && /\s/.test(raw),
  );
  const isTheirWay =
    present.backendPort === wanted.backendPort &&
    !present.certificate &&
    (!wanted.certificate || hasSpacedPorts);
  if (!past.inherits('listener', before, after, isTheirWay)) return true;
  if (present.protocol !== wanted.protocol) {
    findings.notice(
      'InheritedSetting',
      `Port ${present.port} stays ${present.protocol}, as it was when the balancer was taken over: to make it ${wanted.protocol}, ` +
        `remove ${settings.keyOf(wanted.certificate ? 'certificate' : 'backendProtocol')} and add it again.`,
    );
  }
  return false;
}

/** A listener is removed before its successor is made, so an untried certificate is first tried on a spare port. */
function trialListeners(
  live: Listening,
  wanted: readonly Listener[],
  replaced: readonly Listener[],
): Listener[] {
  const untried = replaced.find(
    ({ certificate }) =>
      certificate && !live.listeners.some((listener) => listener.certificate === certificate),
  );
  if (!untried) return [];
  const taken = new Set(
    [...live.listeners, ...wanted].flatMap(({ port, backendPort }) => [port, backendPort]),
  );
  let port = LAST_PORT;
  while (taken.has(port)) port--;
  return [
    { port, protocol: 'SSL', backendPort: port, backendProtocol: 'TCP', certificate: untried.certificate },
  ];
}

function planProxyProtocol({ listeners, proxiedPorts }: ClassicShape, live: Listening): Step[] {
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
  const steps = unique(listeners.map(({ backendPort }) => backendPort)).flatMap((port): Step[] => {
    const present = policiesOf(port);
    const isWanted = proxiedPorts.includes(port);
    if (present.includes(PROXY_POLICY.name) === isWanted) return [];
    const others = present.filter((policy) => policy !== PROXY_POLICY.name);
    const policyNames = isWanted ? [...others, PROXY_POLICY.name] : others;
    const [before, after] = isWanted ? ['off', 'on'] : ['on', 'off'];
    const change = { resource: titleOfBalancer(live), part: `proxy protocol to ${port}`, before, after };
    return [{ role: 'extra', action: { kind: 'set-backend-policies', name, port, policyNames }, change }];
  });
  return steps.length > 0 && proxiedPorts.length > 0
    ? [...definePolicy(live, PROXY_POLICY), ...steps]
    : steps;
}

function planTlsPolicy(
  draft: Draft,
  { listeners, tlsPolicy }: ClassicShape,
  live: Listening,
  replaced: readonly Listener[],
): Step[] {
  const { name } = live;
  const hint = `Check ${draft.settings.keyOf('tlsPolicy')}.`;
  const reference = tlsPolicy?.attributes['Reference-Security-Policy'] ?? '';
  const isCustom = live.policyNames.includes(reference) && !PREDEFINED_TLS_POLICY.test(reference);
  const wanted = isCustom ? reference : tlsPolicy?.name;
  const cloudDefault = live.policyNames.filter((policy) => PREDEFINED_TLS_POLICY.test(policy)).slice(0, 1);

  const steps = listeners.flatMap((listener): Step[] => {
    const { port, certificate } = listener;
    const staysPlain =
      !replaced.includes(listener) &&
      live.listeners.some((other) => other.port === port && !other.certificate);
    if (certificate === undefined || staysPlain) return [];
    const present = replaced.includes(listener) ? [] : (live.listenerPolicies.get(port) ?? []);
    const sticky = present.filter((policy) => live.stickinessPolicyNames.includes(policy));
    const before = present.filter((policy) => !sticky.includes(policy) && policy !== PROXY_POLICY.name);
    const after = wanted === undefined ? cloudDefault : [wanted];
    const isSatisfied =
      wanted === undefined
        ? !before.some((policy) => policy.startsWith(TLS_POLICY_PREFIX)) ||
          draft.past.inherits('TLS policy', before, port)
        : sameMembers(before, after) || isDeepStrictEqual(before, [reference]);
    if (isSatisfied) return [];
    const change = {
      resource: titleOfBalancer(live),
      part: `TLS policy on ${port}`,
      before: before.join() || 'the default',
      after: after.join() || 'the default',
    };
    return [
      {
        role: 'extra',
        action: { kind: 'set-listener-policies', name, port, policyNames: [...sticky, ...after] },
        change,
        hint,
      },
    ];
  });
  return steps.length > 0 && tlsPolicy && !isCustom
    ? [...definePolicy(live, tlsPolicy).map((step) => ({ ...step, hint })), ...steps]
    : steps;
}

function definePolicy(live: Listening, policy: Policy): Step[] {
  if (live.policyNames.includes(policy.name)) return [];
  const change = { resource: titleOfBalancer(live), part: 'policy', after: policy.name };
  return [{ role: 'extra', action: { kind: 'create-policy', name: live.name, policy }, change }];
}
