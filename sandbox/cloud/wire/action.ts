// What an action is given and what it gives back, whatever the protocol.
import type { IncomingHttpHeaders } from 'node:http';
import type { Account } from '../account.ts';
import type { Keys } from '../keys.ts';
import type { Lag } from '../lag.ts';
import type { State } from '../state.ts';
import type { Params } from './params.ts';

export type Value = string | number | boolean | undefined | Reply | readonly Value[];

/** Named as on the wire. Fields that are `undefined` are left out. */
export interface Reply {
  readonly [name: string]: Value;
}

export interface ApiRequest {
  account: Account;
  /** The current state for a write. For a read, a view that may be stale. */
  state: State;
  params: Params;
  /** OAPI's request as sent. */
  document: object | undefined;
  headers: IncomingHttpHeaders;
  accessKeyId: string | undefined;
  keys: Keys;
  lag: Lag;
}

/** Checks everything before it changes anything, so that a refused call leaves no trace. */
export type Action = (request: ApiRequest) => Reply;

/** One version of one API. Several can share an endpoint. */
export interface ActionSet {
  version: string;
  namespace?: string;
  /** The status of every refusal by an action, for an API that has only one. */
  refusalStatus?: number;
  actions: Record<string, Action>;
  /** The actions that need no signature. */
  unsigned?: string[];
}

/** A refusal, as opposed to a bug in the emulator. */
export class CloudError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export function refuse(code: string, message: string, status?: number): never {
  throw new CloudError(code, message, status);
}

/** Outscale's answer to an option that it knows of and does not offer. */
export function notImplemented(what: string): never {
  return refuse('NotImplemented', `${what} is not implemented.`);
}
