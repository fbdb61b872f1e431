import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { NodeHttpHandler } from '@smithy/node-http-handler';

export type HttpHandler = Pick<NodeHttpHandler, 'handle'>;

const EDGE_BYTES = 400;
const CLOSING_TAG = /(<\/[\w:]+Response\s*>|<[\w:]+Response\b[^<>]*\/>)\s*$/;
/** We use no timestamps, and one that is empty or ends in `+0000` makes the SDK reject the whole reply. */
const TIMESTAMP = /<(launchTime|attachTime|CreatedTime)\s*(?:\/>|>[^<]*<\/\1>)/g;

/**
 * The SDK treats an empty body or a proxy's error page as a successful, empty response, which would look like
 * a list of no instances. It also misses the request ID in EC2's errors.
 */
export function checkingReplies(http: HttpHandler, rewrite = (xml: string): string => xml): HttpHandler {
  return {
    async handle(request, options) {
      const { response } = await http.handle(request, options);
      const body = await buffer(response.body as Readable);
      const ending = body.subarray(-EDGE_BYTES).toString();
      if (response.statusCode < 300 && !CLOSING_TAG.test(ending)) {
        throw Object.assign(new Error('the answer is not a whole reply of this API'), { code: 'BadReply' });
      }
      const requestId = /<RequestID>([\w-]+)</i.exec(ending)?.[1];
      if (requestId) response.headers['x-amzn-requestid'] ??= requestId;
      response.body = Buffer.from(rewrite(body.toString().replace(TIMESTAMP, '')));
      return { response };
    },
  };
}
