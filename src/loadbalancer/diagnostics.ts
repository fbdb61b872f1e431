const MAX_QUOTED_LENGTH = 120;

/** The reason of a Service that only waits for the cloud.  */
export const PROVISIONING = 'Provisioning';

export interface Diagnostic {
  /** A CamelCase word for the condition and the event. */
  readonly reason: string;
  /** Names the cause and the remedy. */
  readonly message: string;
  /** Whether time alone will end it. It then gets no Warning. */
  readonly isWait?: boolean;
}

/** What planning has to tell a Service's owner, in three degrees. */
export class Diagnostics {
  /** Each makes the Service not ready and freezes its settings. */
  readonly refusals: Diagnostic[] = [];
  /** Each makes the Service not ready, while the rest of its settings are applied. */
  readonly problems: Diagnostic[] = [];
  readonly notices: Diagnostic[] = [];

  refuse(reason: string, message: string): void {
    this.refusals.push({ reason, message, ...(reason === PROVISIONING && { isWait: true }) });
  }

  problem(reason: string, message: string): void {
    if (!this.problems.some((known) => known.message === message)) this.problems.push({ reason, message });
  }

  notice(reason: string, message: string): void {
    if (!this.notices.some((known) => known.message === message)) this.notices.push({ reason, message });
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
