import { Sha256 } from '@smithy/core/checksum';
import { HttpRequest } from '@smithy/core/protocols';
import { SignatureV4 } from '@smithy/signature-v4';
import type { HttpResponse } from '@smithy/types';
import type { ApiService } from '../profiles/profile.ts';
import type { Connection } from './connection.ts';

/** From this difference between the clocks, the cloud may refuse a signature. */
const MAX_SKEW_MS = 5 * 60_000;

export interface Post {
  /** Appended to the endpoint's own path. */
  readonly path: string;
  readonly contentType: string;
  readonly body: string;
}

export type SignedPost = (post: Post, abortSignal: AbortSignal) => Promise<HttpResponse>;

/** How every API is called. Where this machine's clock is wrong, it signs with the time of the last reply. */
export function signedPostTo(connection: Connection, api: ApiService): SignedPost {
  const { credentials, transport } = connection;
  const { url, signingName: service, signingRegion: region } = connection.endpoint(api);
  const { protocol, host, hostname, port, pathname } = new URL(url);
  const signer = new SignatureV4({ credentials, service, region, sha256: Sha256 });
  let skewMs = 0;

  return async ({ path, contentType, body }, abortSignal) => {
    const request = new HttpRequest({
      method: 'POST',
      protocol,
      hostname,
      port: port ? Number(port) : undefined,
      path: pathname.replace(/\/$/, '') + path,
      headers: {
        host,
        'content-type': contentType,
        'content-length': String(Buffer.byteLength(body)),
        'user-agent': 'outrigger',
      },
      body,
    });
    const signed = await signer.sign(request, { signingDate: new Date(Date.now() + skewMs) });
    const { response } = await transport.handle(signed, { abortSignal });
    const difference = Date.parse(response.headers.date ?? '') - Date.now();
    if (Math.abs(difference - skewMs) >= MAX_SKEW_MS) skewMs = difference;
    return response;
  };
}
