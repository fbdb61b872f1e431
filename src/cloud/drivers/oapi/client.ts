import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Sha256 } from '@aws-crypto/sha256-js';
import { HttpRequest } from '@smithy/core/protocols';
import { SignatureV4 } from '@smithy/signature-v4';
import type { ApiInvoker } from '../../calls/api-invoker.ts';
import type { Connection } from '../../calls/client-options.ts';
import type { Refusal } from '../../calls/cloud-error.ts';
import type { Client } from '../driver.ts';
import { MEANINGS } from './meanings.ts';

export const OAPI_PREFIX = 'api';

interface Envelope {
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
      const reply = parse(await text(response.body as Readable));
      if (response.statusCode !== 200) throw refusalIn(reply, response.statusCode);
      // Do not mistake a proxy's response for an empty list.
      if (!reply.ResponseContext)
        throw Object.assign(new Error('the answer is not a whole reply of this API'), { code: 'BadReply' });
      return reply;
    });
  };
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
