import { unique } from '../../base/lists.ts';
import type { SettingName } from './annotations.ts';

const MAX_QUOTED_LENGTH = 120;

/** The reason of a Service that only waits for the cloud. */
export const PROVISIONING = 'Provisioning';

/** Something to tell a Service's owner. */
export interface Diagnostic {
  /**
   * - `refusal`: the Service is not ready, and only its backends are kept up to date.
   * - `problem`: it is not ready, but the rest of its settings are applied.
   * - `notice`: it is ready.
   */
  readonly severity: 'refusal' | 'problem' | 'notice';
  /** A CamelCase word for the condition and the event. */
  readonly reason: string;
  /** Names the cause and the remedy. */
  readonly message: string;
  /** The settings that cannot take effect. */
  readonly settings?: readonly SettingName[];
  /** Whether time alone will end it. It then gets no Warning. */
  readonly isWait?: boolean;
  /** Whether a new balancer would end it. */
  readonly needsReplacement?: boolean;
}

/**
 * A pure computation that returns a `T`. On the way it yields diagnostics, and entries for the Service's stored
 * state. Call one from another with `yield*`, and run one with `collect`.
 */
export type Planning<T = void> = Generator<Diagnostic | { readonly store: string }, T, undefined>;

export function notice(reason: string, message: string, ...settings: SettingName[]): Diagnostic {
  return { severity: 'notice', reason, message, settings };
}

export function problem(reason: string, message: string, ...settings: SettingName[]): Diagnostic {
  return { severity: 'problem', reason, message, settings };
}

export function refusal(reason: string, message: string, ...settings: SettingName[]): Diagnostic {
  return { severity: 'refusal', reason, message, settings, isWait: reason === PROVISIONING };
}

export function wait(reason: string, message: string): Diagnostic {
  return { severity: 'problem', reason, message, isWait: true };
}

/** For a setting that a live balancer cannot take. The message ends in the way to undo it, and this adds the other remedy. */
export function replaceable(diagnostic: Diagnostic): Diagnostic {
  const message = `${diagnostic.message}, or set outrigger.ccm/replace to "true" to move to a new balancer.`;
  return { ...diagnostic, message, needsReplacement: true };
}

class Refused extends Error {
  constructor(readonly diagnostic: Diagnostic) {
    super(diagnostic.message);
  }
}

/** Ends the computation with a refusal, for a mistake that leaves nothing to go on with. */
export function refuse(reason: string, message: string, ...settings: SettingName[]): never {
  return refuseWith(refusal(reason, message, ...settings));
}

export function refuseWith(diagnostic: Diagnostic): never {
  throw new Refused(diagnostic);
}

/** Returns undefined if the computation was refused. */
export function* attempt<T>(planning: Planning<T>): Planning<T | undefined> {
  try {
    return yield* planning;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    yield error.diagnostic;
    return undefined;
  }
}

export function collect<T>(planning: Planning<T>): {
  value: T;
  diagnostics: Diagnostic[];
  entries: string[];
} {
  const diagnostics: Diagnostic[] = [];
  const entries: string[] = [];
  for (let next = planning.next(); ; next = planning.next()) {
    if (next.done)
      return { value: next.value, diagnostics: unique(diagnostics, ({ message }) => message), entries };
    if ('store' in next.value) entries.push(next.value.store);
    else diagnostics.push(next.value);
  }
}

/** Text that a tenant wrote, made short and safe to show. */
export function quote(text: string): string {
  const short = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
  return JSON.stringify(short).replace(
    /\p{C}/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16) ?? ''}}`,
  );
}
