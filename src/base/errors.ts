/**
 * A mistake that only a person can fix. It is reported once, without a stack trace, and is not retried.
 * The message names the cause and the remedy; `reason` is a CamelCase code for conditions and events.
 */
export class UserError extends Error {
  constructor(
    message: string,
    readonly reason = 'InvalidConfiguration',
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  // Node reports a refused connection to a dual-stack name this way, with an empty message.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}

export function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** The abort reason of an orderly stop. Unlike any other, it lets the cloud writes that were sent finish. */
export class Stopping extends Error {
  constructor() {
    super('The controller is stopping');
  }
}
