import type { ActionSet, CloudError, Reply } from './action.ts';
import type { ParamCodes } from './params.ts';
import { xmlDocument } from './xml.ts';

export interface Decoded {
  action: string;
  params: Record<string, string>;
  /** A JSON request as sent, with the types that `params` has lost. */
  document?: object;
  /** Why the request cannot be read. It is logged and authenticated all the same. */
  parseError?: string;
}

/** How requests and answers are written on the wire. */
export interface Protocol {
  contentType: string;
  codes: ParamCodes;
  decode(url: URL, body: string): Decoded;
  reply(reply: Reply, call: { action: string; requestId: string }, set: ActionSet): string;
  error(error: CloudError, requestId: string): string;
}

export const ec2Protocol: Protocol = {
  contentType: 'text/xml;charset=UTF-8',
  codes: { missing: 'MissingParameter', invalid: 'InvalidParameterValue' },
  decode: decodeForm,
  reply: (reply, { action, requestId }, { namespace }) =>
    xmlDocument(`${action}Response`, { requestId, ...reply }, 'item', namespace),
  error: ({ code, message }, RequestID) =>
    xmlDocument('Response', { Errors: [{ Code: code, Message: message }], RequestID }, 'Error'),
};

export const queryProtocol: Protocol = {
  contentType: 'text/xml',
  codes: { missing: 'ValidationError', invalid: 'ValidationError' },
  decode: decodeForm,
  reply: (reply, { action, requestId }, { namespace }) => {
    const content = { [`${action}Result`]: reply, ResponseMetadata: { RequestId: requestId } };
    return xmlDocument(`${action}Response`, content, 'member', namespace);
  },
  error: ({ code, message, status }, RequestId) => {
    const error = { Type: status < 500 ? 'Sender' : 'Receiver', Code: code, Message: message };
    return xmlDocument('ErrorResponse', { Error: error, RequestId }, 'member');
  },
};

export const oapiProtocol: Protocol = {
  contentType: 'application/json',
  codes: { missing: '7000', invalid: '4047' },
  decode: decodeJson,
  reply: (reply, { requestId }) => JSON.stringify({ ...reply, ResponseContext: { RequestId: requestId } }),
  error: ({ code, message }, RequestId) =>
    JSON.stringify({
      Errors: [{ Code: code, Type: oapiErrorType(code), Details: message }],
      ResponseContext: { RequestId },
    }),
};

function decodeForm(url: URL, body: string): Decoded {
  const params = Object.fromEntries([...url.searchParams, ...new URLSearchParams(body)]);
  return { action: params.Action ?? '', params };
}

function decodeJson({ pathname }: URL, body: string): Decoded {
  const action = pathname.replace(/^\/api\/v1\//, '');
  try {
    const document: unknown = JSON.parse(body || '{}');
    if (typeof document === 'object' && document !== null && !Array.isArray(document)) {
      return { action, document, params: Object.fromEntries(Object.entries(document).flatMap(flatten)) };
    }
    return { action, params: {}, parseError: 'The body is not a JSON object.' };
  } catch {
    return { action, params: {}, parseError: 'The body is not JSON.' };
  }
}

/** An empty list becomes an empty value, as it does in the query protocol. */
function flatten([path, value]: [string, unknown]): [string, string][] {
  if (value === null) return [];
  if (typeof value === 'string') return [[path, value]];
  if (typeof value !== 'object') return [[path, JSON.stringify(value)]];
  const entries: [string, unknown][] = Object.entries(value);
  if (entries.length === 0) return [[path, '']];
  const step = (key: string) => (Array.isArray(value) ? Number(key) + 1 : key);
  return entries.flatMap(([key, member]) => flatten([`${path}.${step(key)}`, member]));
}

/** OAPI's codes come in ranges, each with a type. An entry is the first code of its range. */
const OAPI_ERROR_TYPES: [number, string][] = [
  [1, 'AccessDenied'],
  [2000, 'InternalError'],
  [3000, 'InvalidParameter'],
  [4000, 'InvalidParameterValue'],
  [5000, 'InvalidResource'],
  [6000, 'InvalidState'],
  [7000, 'MissingParameter'],
  [8000, 'OperationNotSupported'],
  [9000, 'ResourceConflict'],
  [10_000, 'TooManyResources'],
  [12_000, 'InvalidAction'],
];

function oapiErrorType(code: string): string {
  return OAPI_ERROR_TYPES.findLast(([first]) => first <= Number(code))?.[1] ?? code;
}
