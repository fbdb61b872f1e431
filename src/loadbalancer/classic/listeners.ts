import { without } from '../../base/lists.ts';
import type { Listener } from '../../cloud/model/resources.ts';
import { encodeListener } from '../adoption/state-codec.ts';
import { stateOf } from '../observe/capabilities.ts';
import type { PlanContext } from '../plan/context.ts';
import type { SettingName } from '../spec/annotations.ts';
import { LAST_PORT } from '../spec/ports.ts';
import type { Step } from '../steps/steps.ts';
import { type Listening, planProxyProtocol, planTlsPolicy } from './policies.ts';
import type { ClassicSpec } from './spec.ts';

/** `removals` wait until the health check has left their ports. */
export function planListeners(
  context: PlanContext,
  spec: ClassicSpec,
  live: Listening,
): { changes: Step[]; removals: Step[] } {
  const { name } = live;
  const hint = `Check ${context.settings.keyOf('certificate')}.`;
  const canSwap = stateOf(context.observed, 'swap-certificate') !== 'off';
  const [added, replaced, swaps]: [Listener[], Listener[], Step[]] = [[], [], []];
  const settings = new Set<SettingName>();
  for (const wanted of spec.listeners) {
    const { port, certificate } = wanted;
    const present = live.listeners.find((listener) => listener.port === port);
    const isOtherCertificate = certificate?.toLowerCase() !== present?.certificate?.toLowerCase();
    const needsSwap = isOtherCertificate && certificate !== undefined && present?.certificate !== undefined;
    if (!present) added.push(wanted);
    else if (encodeListener(present) !== encodeListener(wanted) || (needsSwap && !canSwap)) {
      replaced.push(wanted);
      if (isOtherCertificate) settings.add('certificate').add('tlsPorts');
      if (present.backendProtocol !== wanted.backendProtocol) settings.add('backendProtocol');
    } else if (needsSwap) {
      swaps.push({
        role: 'extra',
        action: { kind: 'set-certificate', name, port, certificate },
        hint,
        settings: ['certificate'],
      });
    }
  }

  const add = (listeners: readonly Listener[], more?: Partial<Step>): Step[] => {
    const action = { kind: 'add-listeners', name, listeners } as const;
    const hasTls = listeners.some(({ certificate }) => certificate);
    return listeners.length > 0 ? [{ role: 'path', action, ...(hasTls && { hint }), ...more }] : [];
  };
  const remove = (listeners: readonly Listener[]): Step[] => {
    const ports = listeners.map(({ port }) => port);
    return ports.length > 0
      ? [{ role: 'path', action: { kind: 'remove-listeners', name, ports }, disruptive: true }]
      : [];
  };
  const trial = trialListeners(live, spec.listeners, replaced);
  return {
    changes: [
      ...add([...added, ...trial]),
      ...remove([...replaced, ...trial]),
      ...add(replaced, { disruptive: true, settings: [...settings] }),
      ...planProxyProtocol(spec, live, replaced),
      ...swaps,
      ...planTlsPolicy(context, spec, live, replaced),
    ],
    removals: remove(without(live.listeners, spec.listeners, ({ port }) => port)),
  };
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
