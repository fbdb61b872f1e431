import { Sha256 } from '@aws-crypto/sha256-js';
import { HttpRequest } from '@smithy/core/protocols';
import { SignatureV4 } from '@smithy/signature-v4';
import type { ApiInvoker } from '../../calls/api-invoker.ts';
import type { Connection } from '../../calls/client-options.ts';
import { badReply, type Refusal } from '../../calls/cloud-error.ts';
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
  const { credentials, transport } = connection;
  const { url, signingName: service, signingRegion: region } = connection.endpoint('oapi');
  const signer = new SignatureV4({ credentials, service, region, sha256: Sha256 });

  return (ctx, action, input) => {
    const { protocol, host, hostname, port, pathname } = new URL(`${url}/${action}`);
    const body = JSON.stringify(input);
    return invoker.call(ctx, OAPI_PREFIX, action, async (abortSignal) => {
      const request = await signer.sign({
        method: 'POST',
        protocol,
        hostname,
        port: port ? Number(port) : undefined,
        path: pathname,
        headers: {
          host,
          'content-type': 'application/json',
          'content-length': String(Buffer.byteLength(body)),
        },
        body,
      });
      const { response } = await transport.handle(new HttpRequest(request), { abortSignal });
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
