import type { Context } from '../../base/context.ts';
import type { ApiInvoker } from './api-invoker.ts';

interface SdkCommand {
  readonly input: object;
  resolveMiddleware(...args: never[]): (args: never) => Promise<{ output: unknown }>;
}

type CommandTable = Readonly<Record<string, new (input: never) => SdkCommand>>;

type Output<Command extends SdkCommand> = Awaited<
  ReturnType<ReturnType<Command['resolveMiddleware']>>
>['output'];

/** An AWS API, narrowed to the actions in its table. */
export type SdkApi<Table extends CommandTable> = <Action extends keyof Table & string>(
  ctx: Context,
  action: Action,
  input: InstanceType<Table[Action]>['input'],
) => Promise<Output<InstanceType<Table[Action]>>>;

interface SdkClient {
  send(command: never, options: { abortSignal: AbortSignal }): Promise<unknown>;
}

export function sdkApi<Table extends CommandTable>(
  invoker: ApiInvoker,
  api: string,
  client: SdkClient,
  commands: Table,
  family = api,
): SdkApi<Table> {
  return (ctx, action, input) => {
    const Command = commands[action] as new (input: object) => unknown;
    const send = (abortSignal: AbortSignal): Promise<unknown> =>
      client.send(new Command(input) as never, { abortSignal });
    return invoker.call(ctx, api, action, send, family);
  };
}

/** Reads every page or fails, so that a partial list is never taken for a whole one. */
export async function allPages<T>(
  readPage: (
    token: string | undefined,
  ) => Promise<readonly [items: readonly T[], nextToken: string | undefined]>,
): Promise<T[]> {
  const all: T[] = [];
  const seenTokens = new Set<string>();
  for (let token: string | undefined; ;) {
    const [items, nextToken] = await readPage(token);
    all.push(...items);
    if (!nextToken) return all;
    if (seenTokens.has(nextToken)) throw new Error('The cloud returned the same page twice.');
    seenTokens.add(nextToken);
    token = nextToken;
  }
}
