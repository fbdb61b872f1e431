import type { ApiInvoker } from '../../calls/api-invoker.ts';
import type { Connection } from '../../calls/connection.ts';
import { badReply, type Refusal } from '../../calls/cloud-error.ts';
import { signedPostTo } from '../../calls/signed-post.ts';
import type { Client } from '../driver.ts';
import { MEANINGS } from './meanings.ts';

export const OAPI_PREFIX = 'api';

/** These return a list that is named after them, even when it is empty. */
const LISTINGS = /^Read(Vms|Subnets|SecurityGroups|RouteTables|PublicIps|Images|LoadBalancers)$/;

interface Envelope {
  readonly [field: string]: unknown;
  readonly ResponseContext?: { readonly RequestId?: string };
  readonly Errors?: readonly { readonly Code?: string; readonly Type?: string; readonly Details?: string }[];
  /** From an `application/problem+json` body. */
  readonly title?: string;
  readonly detail?: string;
}

export function connectToOapi(connection: Connection, invoker: ApiInvoker): Client {
  const post = signedPostTo(connection, 'oapi');
  return (ctx, action, input) => {
    const request = { path: `/${action}`, contentType: 'application/json', body: JSON.stringify(input) };
    return invoker.call(ctx, OAPI_PREFIX, action, async (signal) => {
      const response = await post(request, signal);
      const reply = parse(String(response.body));
      if (response.statusCode !== 200) throw refusalIn(reply, response.statusCode);
      if (!isResponseTo(action, reply)) throw badReply();
      return reply;
    });
  };
}

function isResponseTo(action: string, reply: Envelope): boolean {
  if (!reply.ResponseContext || reply.Errors?.length) return false;
  const list = LISTINGS.exec(action)?.[1];
  return list === undefined || Array.isArray(reply[list]);
}

/** The parser's own message quotes the body, which may hold a VM's user data. */
function parse(body: string): Envelope {
  try {
    return (JSON.parse(body) as Envelope | null) ?? {};
  } catch {
    return {};
  }
}

function refusalIn(
  { Errors, ResponseContext, title, detail }: Envelope,
  httpStatusCode: number,
): Error & Refusal {
  const first = Errors?.[0];
  const words = [MEANINGS[first?.Code ?? ''] ?? first?.Type ?? title, first?.Details ?? detail]
    .filter(Boolean)
    .join(', ');
  return Object.assign(new Error(words || 'no reason was given'), {
    Code: first?.Code,
    $metadata: { httpStatusCode, requestId: ResponseContext?.RequestId },
  });
}
