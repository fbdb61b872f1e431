import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import type { KubeClient } from './client.ts';
import { hasStatus, isNotFound } from './errors.ts';
import { type ApiResource, objectPath } from './resource.ts';

const SECRETS: ApiResource = { group: '', version: 'v1', plural: 'secrets', namespaced: true };

export interface SecretName {
  readonly namespace: string;
  readonly name: string;
}

/** The entries of a Secret, as text. */
export async function readSecret(
  ctx: Context,
  client: KubeClient,
  { namespace, name }: SecretName,
): Promise<Map<string, string>> {
  const title = `Secret ${namespace}/${name}`;
  try {
    const path = objectPath(SECRETS, { namespace, name });
    const { data = {} } = await client.get<{ data?: Record<string, string> }>(ctx, path);
    // The decoder drops a byte-order mark.
    const decode = (base64: string): string => new TextDecoder().decode(Buffer.from(base64, 'base64'));
    return new Map(Object.entries(data).map(([key, value]) => [key, decode(value)]));
  } catch (error) {
    if (isNotFound(error)) {
      throw new UserError(`The ${title} does not exist. Create it, or correct --credentials-secret.`);
    }
    if (hasStatus(error, 403)) throw new UserError(`Grant ${client.identity} "get" on the ${title}.`);
    throw new Error(`Cannot read the ${title}. ${messageOf(error)}`);
  }
}
