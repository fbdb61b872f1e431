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
/** Strangers choose the keys, so their number is bounded. */
const MOST_REMEMBERED = 1000;

/** Asks the API server whose a token is. Resolves to nothing for one that it does not accept. */
export function tokenReviewer(
  ctx: Context,
  client: KubeClient,
  ttlMs: number,
): (token: string) => Promise<User | undefined> {
  return remembered(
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

/** Asks the API server whether a user may use a path that is no resource. */
export function accessReviewer(
  ctx: Context,
  client: KubeClient,
  ttl: { readonly allowedMs: number; readonly deniedMs: number },
): (request: { user: User; verb: string; path: string }) => Promise<boolean> {
  return remembered(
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

/** The authority behind the client certificates that the API server itself accepts, if there is one. */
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

function remembered<Question, Answer>(
  ask: (question: Question) => Promise<Answer>,
  ttlMsOf: (answer: Answer) => number,
): (question: Question) => Promise<Answer> {
  const answers = new Map<string, { readonly answer: Answer; readonly until: number }>();
  return async (question) => {
    const key = createHash('sha256').update(JSON.stringify(question)).digest('base64');
    const known = answers.get(key);
    if (known && performance.now() < known.until) return known.answer;
    const answer = await ask(question);
    if (answers.size >= MOST_REMEMBERED) answers.clear();
    answers.set(key, { answer, until: performance.now() + ttlMsOf(answer) });
    return answer;
  };
}
