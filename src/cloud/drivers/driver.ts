import type { Context } from '../../base/context.ts';
import type { ApiInvoker } from '../calls/api-invoker.ts';
import type { Connection } from '../calls/connection.ts';
import type { ApiService, Profile } from '../profiles/profile.ts';
import type { Input, Operation, Output } from './operations.ts';

/** A name that no resource has, for calls that only check a permission. */
export const NO_SUCH_NAME = 'outrigger-rights-check';

export type Client = (ctx: Context, action: string, request: object) => Promise<unknown>;
export type Send = (action: string, request: object) => Promise<unknown>;

/** How one API does one operation. */
export interface Implementation<In, Out> {
  /** The call that it makes, which is also the right that it needs. */
  readonly action: string;
  /** A request for that call that changes nothing and only shows whether it is allowed. */
  readonly probe?: object;
  run(send: Send, input: In, profile: Profile): Promise<Out>;
}

export type Implementations = { readonly [Name in Operation]?: Implementation<Input<Name>, Output<Name>> };

/** Translates between our model and one wire protocol. It keeps no state. */
export interface Driver {
  readonly api: ApiService;
  /** What its actions start with in a policy, such as `ec2`. */
  readonly prefix: string;
  readonly operations: Implementations;
  connect(connection: Connection, invoker: ApiInvoker): Client;
}

type Calls = Record<string, readonly [request: object, reply: unknown]>;

export type Call<Api extends Calls, Action extends keyof Api> = (
  request: Api[Action][0],
) => Promise<Api[Action][1]>;

type Implement<Api extends Calls> = <Action extends keyof Api & string, In, Out>(
  action: Action,
  run: (call: Call<Api, Action>, input: In, profile: Profile) => Promise<Out>,
  probe?: Api[Action][0],
) => Implementation<In, Out>;

/** For writing an API's operations. Each is handed only the call that it declares. */
export function implementing<Api extends Calls>(): Implement<Api> {
  return (action, run, probe) => ({
    action,
    probe,
    run: (send, input, profile) => run((request) => send(action, request), input, profile),
  });
}
