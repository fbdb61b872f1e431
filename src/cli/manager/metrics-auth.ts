import { TooManyReviews, type User } from '../../kube/reviews.ts';
import type { HttpResponse } from '../../metrics/health.ts';
import type { RequestInfo } from '../../metrics/server.ts';

export interface AuthOptions {
  /** A path that ends in `*` is a prefix. */
  readonly openPaths: readonly string[];
  /** Each is missing when there is no API server to ask. */
  readonly reviewToken?: (token: string) => Promise<User | undefined>;
  readonly reviewAccess?: (request: { user: User; verb: string; path: string }) => Promise<boolean>;
}

const ANONYMOUS: User = { username: 'system:anonymous', groups: ['system:unauthenticated'] };

/** Who may use the HTTPS port, as in the Kubernetes components. Resolves to the refusal, if any. */
export async function authorize(request: RequestInfo, auth: AuthOptions): Promise<HttpResponse | undefined> {
  if (auth.openPaths.some((open) => opens(open.replace(/^\/?/, '/'), request.path))) return undefined;
  return review(request, auth).catch((error: unknown) => {
    if (!(error instanceof TooManyReviews)) throw error;
    return { status: 429, body: 'Too many requests\n' };
  });
}

async function review(request: RequestInfo, auth: AuthOptions): Promise<HttpResponse | undefined> {
  const { verb, path } = request;
  const user = await authenticate(request, auth);
  if (!user) return { status: 401, body: 'Unauthorized\n' };
  if (user.groups?.includes('system:masters') || (await auth.reviewAccess?.({ user, verb, path })))
    return undefined;
  return { status: 403, body: `Forbidden: user "${user.username}" cannot ${verb} path "${path}"\n` };
}

function opens(open: string, path: string): boolean {
  return open.endsWith('*') ? path.startsWith(open.slice(0, -1)) : path === open;
}

async function authenticate(
  { certificate, token }: RequestInfo,
  { reviewToken }: AuthOptions,
): Promise<User | undefined> {
  if (typeof certificate === 'object') {
    return { username: certificate.name, groups: [...certificate.groups, 'system:authenticated'] };
  }
  if (token !== undefined) return reviewToken?.(token);
  return certificate === 'untrusted' ? undefined : ANONYMOUS;
}
