import { once } from 'node:events';
import { type IncomingMessage, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf, UserError } from '../../base/errors.ts';
import { MEBIBYTE, upTo } from '../../base/size-limit.ts';
import { ENDPOINT_URL_FORM, parseEndpointUrl } from '../config/endpoint-url.ts';
import type { ServiceOverride } from '../config/overrides.ts';
import type { Environment } from './environment.ts';

const ENDPOINT_VARIABLE = 'AWS_EC2_METADATA_SERVICE_ENDPOINT';
const TOKEN_TTL_SECONDS = 21_600;
const MAX_REPLY_BYTES = MEBIBYTE;
const RETRY_DELAYS_MS = [100, 400];

export interface MetadataOptions {
  readonly url: string;
  readonly disabled?: boolean;
  /** Refuses to fall back from IMDSv2 to requests without a token. */
  readonly needsToken?: boolean;
  readonly timeoutMs?: number;
}

interface Reply {
  readonly status: number;
  readonly body: string;
}

export function metadataOptions(
  environment: Environment,
  overrides: readonly ServiceOverride[] = [],
): MetadataOptions {
  const overIpv6 = environment.variable(`${ENDPOINT_VARIABLE}_MODE`)?.toLowerCase() === 'ipv6';
  const url = parseEndpointUrl(
    // Whatever its Region, since the region is often what we are asking for.
    overrides.find(({ service }) => service === 'metadata')?.url ??
      environment.variable(ENDPOINT_VARIABLE) ??
      (overIpv6 ? '[fd00:ec2::254]' : '169.254.169.254'),
    'http',
  );
  if (!url) throw new UserError(`${ENDPOINT_VARIABLE} must be ${ENDPOINT_URL_FORM}.`);
  return {
    url: url.replace(/\/latest(\/meta-data)?$/, ''),
    disabled: environment.isTrue('AWS_EC2_METADATA_DISABLED'),
    needsToken: environment.isTrue('AWS_EC2_METADATA_V1_DISABLED'),
  };
}

/** The instance metadata service of either cloud. It makes no request until it is asked for something. */
export class Metadata {
  readonly #options: MetadataOptions;
  /** Resolves to undefined where the service hands out no tokens, as on Outscale. */
  #token: Promise<string | undefined> | undefined;

  constructor(options: MetadataOptions) {
    this.#options = options;
  }

  /** The value at a path such as `placement/availability-zone`. A failure says why in a clause. */
  async get(path: string): Promise<string> {
    const { url, disabled } = this.#options;
    if (disabled) throw new Error('AWS_EC2_METADATA_DISABLED turns instance metadata off');
    try {
      return await this.#getWithRetries(path);
    } catch (error) {
      this.#token = undefined;
      throw new Error(`instance metadata at ${url} did not give ${path} (${messageOf(error)})`);
    }
  }

  async #getWithRetries(path: string): Promise<string> {
    let reply = await this.#read(path);
    if (reply.status === 401) {
      // The token has expired, or the service has begun to ask for one.
      this.#token = undefined;
      reply = await this.#read(path);
    }
    for (const delayMs of RETRY_DELAYS_MS) {
      if (reply.status !== 429 && reply.status < 500) break;
      await delay(delayMs);
      reply = await this.#read(path);
    }
    if (reply.status === 401) {
      throw new Error('it requires a token and gave none: use hostNetwork, or raise the hop limit to 2');
    }
    if (reply.status !== 200) throw new Error(`HTTP ${reply.status}`);
    if (!reply.body) throw new Error('the answer was empty');
    if (reply.body.startsWith('<')) throw new Error('the answer was a web page, not a value');
    return reply.body;
  }

  async #read(path: string): Promise<Reply> {
    const token = await (this.#token ??= this.#requestToken());
    if (!token && this.#options.needsToken) {
      throw new Error('it gave no token, and AWS_EC2_METADATA_V1_DISABLED forbids asking without one');
    }
    return this.#send('GET', `meta-data/${path}`, token ? { 'x-aws-ec2-metadata-token': token } : {});
  }

  /**
   * Any failure falls back to IMDSv1: an exceeded hop limit shows as a timeout, and Outscale's response is
   * not documented.
   */
  async #requestToken(): Promise<string | undefined> {
    const headers = { 'x-aws-ec2-metadata-token-ttl-seconds': String(TOKEN_TTL_SECONDS) };
    const reply = await this.#send('PUT', 'api/token', headers).catch(() => undefined);
    return reply?.status === 200 && /^(?!<)[!-~]+$/.test(reply.body) ? reply.body : undefined;
  }

  async #send(method: string, path: string, headers: Record<string, string>): Promise<Reply> {
    const { url, timeoutMs = 1500 } = this.#options;
    const signal = AbortSignal.timeout(timeoutMs);
    const send = url.startsWith('https:') ? httpsRequest : httpRequest;
    // An agent of its own, so that no proxy setting applies to a link-local address.
    const request = send(`${url}/latest/${path}`, { method, headers, signal, agent: false });
    // A failure after the headers also fails the body, and is reported from there.
    request.on('error', () => {}).end();
    try {
      const [response] = (await once(request, 'response')) as [IncomingMessage];
      return { status: response.statusCode ?? 0, body: (await text(upTo(MAX_REPLY_BYTES, response))).trim() };
    } catch (error) {
      throw signal.aborted ? new Error(`no answer in ${timeoutMs} ms`) : error;
    }
  }
}
