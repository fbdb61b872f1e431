import type { Context } from '../base/context.ts';
import { messageOf } from '../base/errors.ts';
import type { KubeClient } from './client.ts';
import type { Connection } from './connection.ts';
import { hasStatus, isConflict, isNotFound } from './errors.ts';

const ACCOUNTS_PATH = '/api/v1/namespaces/kube-system/serviceaccounts';
const TOKEN_SECONDS = 3600;

/** The same server, reached as a kube-system ServiceAccount. `issuer` creates the account and its tokens. */
export function asServiceAccount(
  ctx: Context,
  own: Connection,
  issuer: KubeClient,
  name: string,
): Connection {
  const identity = `the ServiceAccount kube-system/${name}`;

  async function requestToken(): Promise<string> {
    const request = { spec: { expirationSeconds: TOKEN_SECONDS } };
    const reply = await issuer.create<{ status: { token: string } }>(
      ctx,
      `${ACCOUNTS_PATH}/${name}/token`,
      request,
    );
    return reply.status.token;
  }

  async function createIfMissing(error: unknown): Promise<string> {
    if (!isNotFound(error)) throw error;
    await issuer.create(ctx, ACCOUNTS_PATH, { metadata: { name } }).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
    return requestToken();
  }

  /** A plain Error, or the caller would take a 404 or a 409 for one about its own object. */
  function explain(error: unknown): never {
    const grant = ` Grant ${issuer.identity} "create" on "serviceaccounts" and "serviceaccounts/token".`;
    throw new Error(
      `Cannot get a token for ${identity}.${hasStatus(error, 403) ? grant : ''} ${messageOf(error)}`,
    );
  }

  return {
    ...own,
    identity,
    async readCredentials() {
      const token = await requestToken().catch(createIfMissing).catch(explain);
      // Without our client certificate, which the server would prefer to the token.
      const tls = { ...(await own.readCredentials()).tls, cert: undefined, key: undefined };
      return { headers: { Authorization: `Bearer ${token}` }, tls };
    },
  };
}
