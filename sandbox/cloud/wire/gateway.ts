import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { actionOf, deniedAction } from '../access/requests.ts';
import type { Account } from '../account.ts';
import type { Call, CallLog } from '../calls.ts';
import type { Api } from '../dialects.ts';
import type { Faults, InjectedFailure } from '../faults.ts';
import type { Keys } from '../keys.ts';
import type { Lag } from '../lag.ts';
import { type ActionSet, type ApiRequest, CloudError, type Reply } from './action.ts';
import { Authenticator } from './authenticator.ts';
import { Params } from './params.ts';
import type { Protocol } from './protocols.ts';
import { type Refusal, refusal } from './refusals.ts';
import { readSignature } from './signature.ts';

export interface GatewayDeps {
  account: Account;
  keys: Keys;
  faults: Faults;
  lag: Lag;
  log: CallLog;
  closing: AbortSignal;
}

interface Endpoint {
  api: Api;
  protocol: Protocol;
  sets: ActionSet[];
}

const READ_ONLY = /^(Describe|Read|Get|List|AssumeRole)/;

/** The balancing APIs have no dry run: they ignore the parameter and act. */
function isDryRun(api: Api, params: Call['params']): boolean {
  return (api === 'compute' || api === 'oapi') && params.DryRun === 'true';
}

function emptied(reply: Reply): Reply {
  const lists = Object.entries(reply).filter(([, value]) => typeof value === 'object');
  return Object.fromEntries(lists.map(([key, value]) => [key, Array.isArray(value) ? [] : {}]));
}

/** Takes each API call through the log, authentication, the injected faults, the policy and then its action. */
export class Gateway {
  readonly #authenticator: Authenticator;

  constructor(private readonly deps: GatewayDeps) {
    this.#authenticator = new Authenticator(deps.account, deps.keys);
  }

  server(api: Api, protocol: Protocol, sets: ActionSet[]): Server {
    return createServer((message, response) => {
      this.#serve({ api, protocol, sets }, message, response).catch((failure: unknown) => {
        // Neither a client that left mid-request nor a delay cut short by closing is a failure.
        if (message.complete && !this.deps.closing.aborted) this.deps.log.failures.push(failure);
        response.destroy();
      });
    });
  }

  async #serve(endpoint: Endpoint, message: IncomingMessage, response: ServerResponse): Promise<void> {
    const { faults, log, closing } = this.deps;
    const { api, protocol } = endpoint;
    const { call, document, rejection } = await this.#receive(endpoint, message);
    const injected = rejection ? undefined : await faults.applyTo(call, closing);
    if (injected?.kind === 'hang' || closing.aborted) return;

    const outcome =
      rejection ??
      this.#injectedError(api, call, injected) ??
      (injected?.kind === 'emptyReply'
        ? ''
        : this.#runAction(endpoint, call, { document, headers: message.headers }, injected));
    if (!rejection) this.#authenticator.recordOutcome(call);
    const isRefused = outcome instanceof CloudError;
    call.status = isRefused ? outcome.status : 200;
    if (isRefused) call.errorCode = outcome.code;
    await log.notifyListeners(call);

    if (injected?.kind === 'lostReply') return void response.destroy();
    const body = Buffer.from(isRefused ? protocol.error(outcome, call.requestId) : outcome);
    response.writeHead(call.status, {
      'content-type': protocol.contentType,
      'content-length': body.length,
      'x-amzn-requestid': call.requestId,
    });
    if (injected?.kind === 'hangMidBody') response.write(body.subarray(0, body.length >> 1));
    else response.end(body);
  }

  async #receive(
    { api, protocol, sets }: Endpoint,
    message: IncomingMessage,
  ): Promise<{ call: Call; document?: object; rejection?: CloudError }> {
    const body = Buffer.concat(await message.toArray());
    const url = new URL(`http://cloud${message.url ?? '/'}`);
    const { action, params, document, parseError } = protocol.decode(url, body.toString());
    const signature = readSignature(message);
    const call: Call = {
      service: api,
      action,
      params,
      write: !READ_ONLY.test(action) && !isDryRun(api, params),
      requestId: randomUUID(),
      receivedAt: Date.now(),
      accessKeyId: signature?.accessKeyId,
      signingName: signature?.signingName,
      signingRegion: signature?.signingRegion,
    };
    this.deps.log.calls.push(call);

    const isOpen = sets.some(({ unsigned }) => unsigned?.includes(action));
    const rejection = isOpen
      ? undefined
      : this.#authenticator.authenticate(api, signature, { message, url, body });
    if (rejection) return { call, rejection: this.#refusal(api, ...rejection) };
    return parseError ? { call, rejection: this.#refusal(api, 'malformed', parseError) } : { call, document };
  }

  #injectedError(api: Api, call: Call, injected: InjectedFailure | undefined): CloudError | undefined {
    switch (injected?.kind) {
      case 'error':
        return new CloudError(injected.code, injected.message, injected.status);
      case 'errorInOk': {
        const { code, message } = this.#refusal(api, 'internal', 'An internal error has occurred.');
        return new CloudError(code, message, 200);
      }
      case 'throttled':
        return this.#refusal(api, 'throttled', 'Rate exceeded.');
      case 'denied':
        return this.#deny(api, call, actionOf(call));
      default:
        return undefined;
    }
  }

  #runAction(
    { api, protocol, sets }: Endpoint,
    call: Call,
    sent: Pick<ApiRequest, 'document' | 'headers'>,
    injected: InjectedFailure | undefined,
  ): string | CloudError {
    const { account, keys, lag, log } = this.deps;
    const { checksVersion, unknownActions } = account.dialect;
    const set = sets.find(({ version }) => !checksVersion || version === call.params.Version);
    const isKnown = set && Object.hasOwn(set.actions, call.action) && !unknownActions.includes(call.action);
    const action = isKnown ? set.actions[call.action] : undefined;
    if (!set || !action) {
      return this.#refusal(api, 'unknownAction', `The action ${call.action} is not valid for this service.`);
    }
    try {
      const state = call.write ? account.state : injected?.kind === 'staleRead' ? injected.state : lag.view();
      const params = Params.from(call.params, protocol.codes);
      const denied = deniedAction(account, keys.policyOf(call.accessKeyId) ?? account.policy, call, params);
      if (denied) return this.#deny(api, call, denied);
      if (api === 'compute' && isDryRun(api, call.params)) {
        return new CloudError(
          'DryRunOperation',
          'Request would have succeeded, but DryRun flag is set.',
          412,
        );
      }
      const reply = action({ account, state, params, ...sent, accessKeyId: call.accessKeyId, keys, lag });
      return protocol.reply(injected?.kind === 'emptyList' ? emptied(reply) : reply, call, set);
    } catch (failure) {
      if (failure instanceof CloudError) {
        return new CloudError(failure.code, failure.message, set.refusalStatus ?? failure.status);
      }
      log.failures.push(failure);
      return this.#refusal(api, 'internal', `The emulator failed: ${String(failure)}`);
    }
  }

  /** Only the query APIs name the action. EC2 hides it in an encoded message, and OAPI gives no details. */
  #deny(api: Api, call: Call, action: string): CloudError {
    call.denied = action;
    const user = `User: arn:aws:iam::${this.deps.account.id}:user/controller`;
    const messages = {
      compute: 'You are not authorized to perform this operation.',
      oapi: '',
      loadBalancing: `${user} is not authorized to perform: ${action}`,
      sts: `${user} is not authorized to perform: ${action}`,
    };
    return this.#refusal(api, 'denied', messages[api]);
  }

  #refusal(api: Api, kind: Refusal, message: string): CloudError {
    return refusal(this.deps.account, api, kind, message);
  }
}
