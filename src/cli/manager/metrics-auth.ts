import type { User } from '../../kube/reviews.ts';
import type { Answer } from '../../metrics/health.ts';
import type { Visit } from '../../metrics/server.ts';

export interface Rules {
  /** A path that ends in `*` is a prefix. */
  readonly openPaths: readonly string[];
  /** Each is missing when there is no API server to ask. */
  readonly reviewToken?: (token: string) => Promise<User | undefined>;
  readonly reviewAccess?: (request: { user: User; verb: string; path: string }) => Promise<boolean>;
}

const ANONYMOUS: User = { username: 'system:anonymous', groups: ['system:unauthenticated'] };

/** Who may use the HTTPS port, by the rules of the Kubernetes components. Resolves to the refusal, if any. */
export async function refusalOf(visit: Visit, rules: Rules): Promise<Answer | undefined> {
  const { verb, path } = visit;
  if (rules.openPaths.some((open) => opens(open.replace(/^\/?/, '/'), path))) return undefined;
  const user = await identify(visit, rules);
  if (!user) return { status: 401, body: 'Unauthorized\n' };
  if (user.groups?.includes('system:masters') || (await rules.reviewAccess?.({ user, verb, path })))
    return undefined;
  return { status: 403, body: `Forbidden: user "${user.username}" cannot ${verb} path "${path}"\n` };
}

function opens(open: string, path: string): boolean {
  return open.endsWith('*') ? path.startsWith(open.slice(0, -1)) : path === open;
}

async function identify({ certificate, token }: Visit, { reviewToken }: Rules): Promise<User | undefined> {
  if (typeof certificate === 'object') {
    return { username: certificate.name, groups: [...certificate.groups, 'system:authenticated'] };
  }
  if (token !== undefined) return reviewToken?.(token);
  return certificate === 'untrusted' ? undefined : ANONYMOUS;
}
