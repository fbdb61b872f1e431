import type { Logger } from 'pino';

/** The body of an error response. */
export interface Status {
  readonly code: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: {
    readonly causes?: readonly StatusCause[];
    readonly retryAfterSeconds?: number;
  };
}

export interface StatusCause {
  readonly reason?: string;
  readonly field?: string;
  readonly message?: string;
}

/** An error response from the API server. A request that got no response fails with a plain Error. */
export class KubeError extends Error {
  readonly status: number;
  readonly reason: string;
  readonly causes: readonly StatusCause[];
  readonly retryAfterMs: number | undefined;

  constructor({ code, reason = 'Unknown', message = reason, details }: Status) {
    super(`Kubernetes answered ${code}: ${message}`);
    this.status = code;
    this.reason = reason;
    this.causes = details?.causes ?? [];
    this.retryAfterMs =
      details?.retryAfterSeconds === undefined ? undefined : details.retryAfterSeconds * 1000;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof KubeError && statuses.includes(error.status);
}

export function isNotFound(error: unknown): boolean {
  return hasStatus(error, 404);
}

/** The write was based on an outdated copy of the object. */
export function isConflict(error: unknown): boolean {
  return hasStatus(error, 409);
}

/** Log fields for an error: its stack when debugging, never its properties, which may include a request. */
export function stackField(log: Logger, error: unknown): { stack?: string } {
  return error instanceof Error && log.isLevelEnabled('debug') ? { stack: error.stack } : {};
}
