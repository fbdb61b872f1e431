import type { HttpResponse } from '@smithy/types';
import { CLIENT_TOKEN_PREFIX } from '../model/machines.ts';
import { badReply } from './cloud-error.ts';

const EDGE_BYTES = 400;
/** The name of the root element, whether the document ends by closing it or it is empty. */
const ROOT = /(?:<\/(?:\w+:)?(\w+)\s*>|<(?:\w+:)?(\w+)(?:\s[^<>]*)?\/>)\s*$/;
/** Text cannot hold this, since its brackets would be escaped. */
const ERROR_ELEMENT = /<Error>/;
/** One that is empty or ends in `+0000` makes the SDK reject the whole reply. */
const TIMESTAMP = /<(launchTime|attachTime|CreatedTime)\s*(?:\/>|>([^<]*)<\/\1>)/g;

/**
 * The SDK treats any 200 as the action's response, so an empty body, a proxy's page or an error would look
 * like a list of no instances. It also misses the request ID in EC2's errors.
 */
export function checkedReply(
  action: string,
  response: HttpResponse,
  rewrite = (xml: string): string => xml,
): HttpResponse {
  const xml = String(response.body);
  const ending = xml.slice(-EDGE_BYTES);
  const [, closed, empty] = ROOT.exec(ending) ?? [];
  const isOwnResponse = (closed ?? empty) === `${action}Response` && !ERROR_ELEMENT.test(xml);
  if (response.statusCode < 300 && !isOwnResponse) throw badReply();
  const requestId = /<RequestID>([\w-]+)</i.exec(ending)?.[1];
  const headers = { ...(requestId && { 'x-amzn-requestid': requestId }), ...response.headers };
  return { ...response, headers, body: Buffer.from(withSafeTimestamps(rewrite(xml))) };
}

/** The only time that we use is when an instance of a node pool was launched. */
function withSafeTimestamps(xml: string): string {
  if (!xml.includes(`<clientToken>${CLIENT_TOKEN_PREFIX}`)) return xml.replace(TIMESTAMP, '');
  return xml.replace(TIMESTAMP, (_, name: string, text: string | undefined) => {
    const time = name === 'launchTime' ? Date.parse(text ?? '') : NaN;
    return Number.isNaN(time) ? '' : `<launchTime>${new Date(time).toISOString()}</launchTime>`;
  });
}
