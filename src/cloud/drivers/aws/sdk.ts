// The SDK describes each call, and writes and reads its protocol. Its clients are left out: the invoker does
// their work, and they would double the CPU time of a call.
import { AwsEc2QueryProtocol, AwsQueryProtocol } from '@aws-sdk/core/protocols';
import { deref } from '@smithy/core/schema';
import type { $OperationSchema, StaticOperationSchema } from '@smithy/types';
import { checkedReply } from '../../calls/query-replies.ts';
import { signedPostTo } from '../../calls/signed-post.ts';
import type { Driver, Implementations } from '../driver.ts';

type Schemas = Readonly<Record<string, StaticOperationSchema>>;

type CallOf<Command> = Command extends {
  prototype: {
    input: infer Request extends object;
    resolveMiddleware(...args: never[]): (args: never) => Promise<{ output: infer Reply }>;
  };
}
  ? [Request, Reply]
  : never;

/** The request and the reply of each call in a table, from the commands of the SDK's package. */
export type CallsOf<Sdk, Table extends Schemas> = {
  [Action in keyof Table & string]: CallOf<Sdk[`${Action}Command` & keyof Sdk]>;
};

/** Calls of one family share their protocol and their rate limits. */
const FAMILIES = {
  ec2: { api: 'compute', prefix: 'ec2', version: '2016-11-15', Protocol: AwsEc2QueryProtocol },
  elb: {
    api: 'loadBalancing',
    prefix: 'elasticloadbalancing',
    version: '2012-06-01',
    Protocol: AwsQueryProtocol,
  },
  elbv2: {
    api: 'networkLoadBalancing',
    prefix: 'elasticloadbalancing',
    version: '2015-12-01',
    Protocol: AwsQueryProtocol,
  },
} as const;

/** Only the form is taken from the request that the SDK writes, so it is given no endpoint. */
const NO_CLIENT = { endpoint: () => Promise.resolve(undefined) } as never;

export function sdkDriver(
  family: keyof typeof FAMILIES,
  schemas: Schemas,
  operations: Implementations,
  rewriteReply?: (xml: string) => string,
): Driver {
  const { api, prefix, version, Protocol } = FAMILIES[family];
  return {
    api,
    prefix,
    operations,
    connect(connection, invoker) {
      const post = signedPostTo(connection, api);
      const protocol = new Protocol({ version, defaultNamespace: family, xmlNamespace: '' });
      return (ctx, action, input) => {
        const schema = operationOf(schemas[action] as StaticOperationSchema);
        const send = async (signal: AbortSignal): Promise<unknown> => {
          const body = String((await protocol.serializeRequest(schema, input, NO_CLIENT)).body);
          const sent = await post(
            { path: '/', contentType: 'application/x-www-form-urlencoded', body },
            signal,
          );
          const response = checkedReply(action, sent, rewriteReply);
          return protocol.deserializeResponse(schema, NO_CLIENT, response).catch((error: unknown) => {
            // The status also counts for a reply that is not XML, such as a gateway's.
            const $metadata = {
              httpStatusCode: response.statusCode,
              requestId: response.headers['x-amzn-requestid'],
            };
            throw Object.assign(error as Error, { $metadata });
          });
        };
        return invoker.call(ctx, prefix, action, send, family);
      };
    },
  };
}

function operationOf([, namespace, name, traits, input, output]: StaticOperationSchema): $OperationSchema {
  return { namespace, name, traits, input: deref(input), output: deref(output) } as $OperationSchema;
}
