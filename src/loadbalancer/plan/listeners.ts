import type { Listener } from '../../cloud/model/resources.ts';
import { remedyIfOff } from '../capabilities.ts';
import type { ClassicSpec } from '../desired/classic.ts';
import type { PlanContext } from '../desired/context.ts';
import { encodeListener } from '../ownership/state-codec.ts';
import { type Listening, planProxyProtocol, planTlsPolicy } from './policies.ts';
import type { Step } from './steps.ts';

const LAST_PORT = 65535;

/** `removals` wait until the health check has left their ports. */
export function planListeners(
  context: PlanContext,
  kindSpec: ClassicSpec,
  live: Listening,
): { changes: Step[]; removals: Step[] } {
  const { name } = live;
  const hint = `Check ${context.settings.keyOf('certificate')}.`;
  const [added, replaced, swaps]: [Listener[], Listener[], Step[]] = [[], [], []];
  for (const wanted of kindSpec.listeners) {
    const present = live.listeners.find(({ port }) => port === wanted.port);
    if (!present) added.push(wanted);
    else if (needsReplacing(context, present, wanted)) replaced.push(wanted);
    else {
      const swap = planCertificate(name, present, wanted, hint);
      if (swap.length > 0 && remedyIfOff(context.observed, 'swap-certificate')) replaced.push(wanted);
      else swaps.push(...swap);
    }
  }

  const add = (listeners: readonly Listener[]): Step => ({
    role: 'path',
    action: { kind: 'add-listeners', name, listeners },
    ...(listeners.some(({ certificate }) => certificate) && { hint }),
  });
  const remove = (listeners: readonly Listener[]): Step => ({
    role: 'path',
    action: { kind: 'remove-listeners', name, ports: listeners.map(({ port }) => port) },
  });
  const isOn = (listeners: readonly Listener[], { port }: Listener): boolean =>
    listeners.some((other) => other.port === port);
  const trial = trialListeners(live, kindSpec.listeners, replaced);
  const outgoing = [...live.listeners.filter((listener) => isOn(replaced, listener)), ...trial];
  const unwanted = live.listeners.filter((listener) => !isOn(kindSpec.listeners, listener));

  return {
    changes: [
      ...(added.length + trial.length > 0 ? [add([...added, ...trial])] : []),
      ...(replaced.length > 0
        ? [remove(outgoing), add(replaced)].map((step) => ({ ...step, disruptive: true }))
        : []),
      ...planProxyProtocol(kindSpec, live),
      ...swaps,
      ...planTlsPolicy(context, kindSpec, live, replaced),
    ],
    removals: unwanted.length > 0 ? [{ ...remove(unwanted), disruptive: true }] : [],
  };
}

function planCertificate(
  name: string,
  present: Listener,
  { port, certificate }: Listener,
  hint: string,
): Step[] {
  const before = present.certificate;
  if (certificate === undefined || before === undefined || certificate.toLowerCase() === before.toLowerCase())
    return [];
  return [{ role: 'extra', action: { kind: 'set-certificate', name, port, certificate }, hint }];
}

function needsReplacing(
  { service, settings, stored, diagnostics }: PlanContext,
  present: Listener,
  wanted: Listener,
): boolean {
  const [before, after] = [encodeListener(present), encodeListener(wanted)];
  if (before === after) return false;
  // The predecessors disagree on protocols without a certificate, and miss a TLS port that follows a space.
  const hasSpacedPorts = Object.entries(service.metadata.annotations).some(
    ([key, raw]) => key.endsWith('-ssl-ports') && /\s/.test(raw),
  );
  const isTheirWay =
    present.backendPort === wanted.backendPort &&
    !present.certificate &&
    (!wanted.certificate || hasSpacedPorts);
  if (!stored.inherits('listener', before, after, isTheirWay)) return true;
  if (present.protocol !== wanted.protocol) {
    diagnostics.notice(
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
