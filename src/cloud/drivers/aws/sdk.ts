import { type ClientOptions, clientOptions } from '../../calls/client-options.ts';
import { checkingReplies } from '../../calls/query-replies.ts';
import type { HttpHandler } from '../../calls/transport.ts';
import type { Driver, Implementations } from '../driver.ts';

interface SdkCommand {
  readonly input: object;
  resolveMiddleware(...args: never[]): (args: never) => Promise<{ output: unknown }>;
}

type CommandTable = Readonly<Record<string, new (input: never) => SdkCommand>>;

type Reply<Command extends SdkCommand> = Awaited<
  ReturnType<ReturnType<Command['resolveMiddleware']>>
>['output'];

/** The request and the reply of each command in a table. */
export type CallsOf<Table extends CommandTable> = {
  [Action in keyof Table]: [InstanceType<Table[Action]>['input'], Reply<InstanceType<Table[Action]>>];
};

interface SdkApi extends Pick<Driver, 'api' | 'prefix'> {
  /** Calls of one family share their rate limits. */
  readonly family: string;
  readonly commands: CommandTable;
  readonly SdkClient: new (options: ClientOptions & { requestHandler: HttpHandler; maxAttempts: number }) => {
    send(command: never, options: { abortSignal: AbortSignal }): Promise<unknown>;
  };
  readonly rewriteReply?: (xml: string) => string;
}

export function sdkDriver(
  { api, prefix, family, commands, SdkClient, rewriteReply }: SdkApi,
  operations: Implementations,
): Driver {
  return {
    api,
    prefix,
    operations,
    connect(connection, invoker) {
      const requestHandler = checkingReplies(connection.transport, rewriteReply);
      // The invoker retries, because it knows which calls may be repeated and paces them.
      const client = new SdkClient({ ...clientOptions(connection, api), requestHandler, maxAttempts: 1 });
      return (ctx, action, request) => {
        const Command = commands[action] as new (input: object) => unknown;
        const send = (abortSignal: AbortSignal): Promise<unknown> =>
          client.send(new Command(request) as never, { abortSignal });
        return invoker.call(ctx, prefix, action, send, family);
      };
    },
  };
}
