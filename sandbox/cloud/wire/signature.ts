// Signature Version 4 from the receiving side. It uses none of the SDK's code, whose work it checks.
import { createHash, createHmac } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

export interface Signature {
  accessKeyId: string;
  day: string;
  signingRegion: string;
  signingName: string;
  signedHeaders: string[];
  digest: string;
}

export interface Received {
  message: IncomingMessage;
  url: URL;
  body: Buffer;
}

const AUTHORIZATION =
  /^AWS4-HMAC-SHA256 Credential=([^/]+)\/(\d{8})\/([^/]*)\/([^/]*)\/aws4_request, ?SignedHeaders=([^,]+), ?Signature=(\w+)$/;

export function readSignature({ headers }: IncomingMessage): Signature | undefined {
  const parts = AUTHORIZATION.exec(headers.authorization ?? '');
  if (!parts) return undefined;
  const [, accessKeyId = '', day = '', signingRegion = '', signingName = '', names = '', digest = ''] = parts;
  return { accessKeyId, day, signingRegion, signingName, signedHeaders: names.split(';'), digest };
}

/** In milliseconds, or NaN when the request does not say. */
export function signedAt(message: IncomingMessage): number {
  const compact = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/;
  return Date.parse(headerOf(message, 'x-amz-date').replace(compact, '$1-$2-$3T$4:$5:$6Z'));
}

export function isSignedWith(secret: string, signature: Signature, received: Received): boolean {
  const { day, signingRegion, signingName, signedHeaders, digest } = signature;
  const time = headerOf(received.message, 'x-amz-date');
  if (!time.startsWith(day) || !signedHeaders.includes('host')) return false;
  const scope = [day, signingRegion, signingName, 'aws4_request'];
  const request = sha256(canonicalRequest(received, signedHeaders));
  const stringToSign = ['AWS4-HMAC-SHA256', time, scope.join('/'), request].join('\n');
  const expected = [...scope, stringToSign].reduce<Buffer>(
    (key, text) => createHmac('sha256', key).update(text).digest(),
    Buffer.from(`AWS4${secret}`),
  );
  return expected.toString('hex') === digest;
}

function canonicalRequest({ message, url, body }: Received, signedHeaders: string[]): string {
  // The space sorts below every escaped character, so pairs order by name first.
  const query = [...url.searchParams].map((pair) => pair.map(escape).join(' ')).sort();
  return [
    message.method,
    url.pathname.split('/').map(escape).join('/'),
    query.join('&').replaceAll(' ', '='),
    ...signedHeaders.map((name) => `${name}:${headerOf(message, name).replace(/\s+/g, ' ')}`),
    '',
    signedHeaders.join(';'),
    sha256(body),
  ].join('\n');
}

function headerOf(message: IncomingMessage, name: string): string {
  return message.headersDistinct[name]?.join(',') ?? '';
}

function escape(text: string): string {
  const percent = (sign: string) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text).replace(/[!'()*]/g, percent);
}

function sha256(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}
