import { createHash } from 'node:crypto';
import type { Context } from '../base/context.ts';
import type { KubeClient } from './client.ts';
import { isNotFound } from './errors.ts';

export interface User {
  readonly username: string;
  readonly groups?: readonly string[];
  readonly uid?: string;
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

const AUTHENTICATION_CONFIG = '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication';
/** Unauthenticated clients choose the keys, so their number is bounded. */
const MAX_CACHE_ENTRIES = 1000;
/** They also choose how many requests wait for a review, and each holds memory until it is answered. */
const MAX_PENDING_REVIEWS = 256;

export class TooManyReviews extends Error {}

/** Authenticates a token with a TokenReview. Resolves to undefined if it is rejected. */
export function tokenReviewer(
  ctx: Context,
  client: KubeClient,
  ttlMs: number,
): (token: string) => Promise<User | undefined> {
  return cached(
    async (token) => {
      const { status } = await client.create<{ status: { authenticated?: boolean; user?: User } }>(
        ctx,
        '/apis/authentication.k8s.io/v1/tokenreviews',
        { spec: { token } },
      );
      return status.authenticated ? status.user : undefined;
    },
    () => ttlMs,
  );
}

/** Authorises a non-resource path with a SubjectAccessReview. */
export function accessReviewer(
  ctx: Context,
  client: KubeClient,
  ttl: { readonly allowedMs: number; readonly deniedMs: number },
): (request: { user: User; verb: string; path: string }) => Promise<boolean> {
  return cached(
    async ({ user: { username, groups, uid, extra }, verb, path }) => {
      const { status } = await client.create<{ status: { allowed: boolean } }>(
        ctx,
        '/apis/authorization.k8s.io/v1/subjectaccessreviews',
        { spec: { user: username, groups, uid, extra, nonResourceAttributes: { verb, path } } },
      );
      return status.allowed;
    },
    (isAllowed) => (isAllowed ? ttl.allowedMs : ttl.deniedMs),
  );
}

/** The CA of the client certificates that the API server accepts, if there is one. */
export async function readClusterClientCa(ctx: Context, client: KubeClient): Promise<string | undefined> {
  try {
    return (await client.get<{ data?: Record<string, string> }>(ctx, AUTHENTICATION_CONFIG)).data?.[
      'client-ca-file'
    ];
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}

function cached<Request, Result>(
  review: (request: Request) => Promise<Result>,
  ttlMsOf: (result: Result) => number,
): (request: Request) => Promise<Result> {
  const results = new Map<string, { readonly result: Result; readonly until: number }>();
  let pending = 0;
  return async (request) => {
    const key = createHash('sha256').update(JSON.stringify(request)).digest('base64');
    const known = results.get(key);
    if (known && performance.now() < known.until) return known.result;
    if (pending >= MAX_PENDING_REVIEWS) throw new TooManyReviews();
    pending++;
    const result = await review(request).finally(() => pending--);
    if (results.size >= MAX_CACHE_ENTRIES) results.clear();
    results.set(key, { result, until: performance.now() + ttlMsOf(result) });
    return result;
  };
}
