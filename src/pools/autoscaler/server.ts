import { setMaxListeners } from 'node:events';
import { promisify } from 'node:util';
import { Server, ServerCredentials, setLogger, status, type handleUnaryCall } from '@grpc/grpc-js';
import { fromJSON, type ServiceDefinition } from '@grpc/proto-loader';
import type { Logger } from 'pino';
import protobuf from 'protobufjs';
import { messageOf, UserError } from '../../base/errors.ts';
import { stackField } from '../../kube/errors.ts';
import { PROTO, Refusal, SERVICE_NAME, type Calls } from './protocol.ts';

/** The client's default deadline, after which nobody waits for a reply. */
const STOP_TIMEOUT_MS = 5000;

/** Serves the calls in plaintext. `stop` lets those in flight finish. */
export async function serveCalls(
  calls: Calls,
  address: string,
  log: Logger,
): Promise<{ stop(): Promise<void> }> {
  // The library would print plain text between our JSON lines.
  setLogger({ error: (...parts: unknown[]) => log.debug(parts.join(' ')) });
  const definitions = fromJSON(protobuf.parse(PROTO).root.toJSON(), { defaults: true });
  const server = new Server({ 'grpc.enable_channelz': 0 });
  server.addService(
    definitions[SERVICE_NAME] as ServiceDefinition,
    Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, handlerOf(name, call, log)])),
  );
  try {
    await promisify(server.bindAsync.bind(server))(address, ServerCredentials.createInsecure());
  } catch (error) {
    throw new UserError(
      `Cannot listen on ${address}. Choose a free port with --address. ${messageOf(error)}`,
    );
  }
  return {
    async stop() {
      const timer = setTimeout(() => server.forceShutdown(), STOP_TIMEOUT_MS);
      await new Promise((resolve) => server.tryShutdown(resolve));
      clearTimeout(timer);
    },
  };
}

function handlerOf(name: string, answer: Calls[keyof Calls], log: Logger): handleUnaryCall<unknown, object> {
  return (call, respond) => {
    const wanted = new AbortController();
    setMaxListeners(0, wanted.signal);
    call.once('cancelled', () => wanted.abort(new Error('The client gave up. Raise its grpc_timeout.')));
    log.trace({ call: name }, 'call received');
    // PROTO gives each request the shape that its call expects.
    answer(call.request as never, wanted.signal).then(
      (reply) => respond(null, reply),
      (error: unknown) => {
        const code = error instanceof Refusal ? error.code : 'UNAVAILABLE';
        // The client logs errors only when it is verbose. It asks for what we lack in every loop.
        const level = code === 'UNIMPLEMENTED' ? 'debug' : 'warn';
        log[level]({ call: name, code, ...stackField(log, error) }, messageOf(error));
        respond({ code: status[code], details: messageOf(error) });
      },
    );
  };
}
