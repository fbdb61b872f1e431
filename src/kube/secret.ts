import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import type { KubeClient } from './client.ts';
import { hasStatus, isConflict, isNotFound } from './errors.ts';
import { collectionPath, objectPath, type ApiResource } from './resource.ts';

export const SECRETS: ApiResource = { group: '', version: 'v1', plural: 'secrets', namespaced: true };

export const SECRET_NOT_FOUND = 'SecretNotFound';

export interface SecretName {
  readonly namespace: string;
  readonly name: string;
}

/** The entries of a Secret. `setting` is where its name comes from. */
export async function readSecret(
  ctx: Context,
  client: KubeClient,
  { namespace, name }: SecretName,
  setting: string,
): Promise<Map<string, Buffer>> {
  const title = `Secret ${namespace}/${name}`;
  try {
    const path = objectPath(SECRETS, { namespace, name });
    const { data = {} } = await client.get<{ data?: Record<string, string> }>(ctx, path);
    return new Map(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64')]));
  } catch (error) {
    if (isNotFound(error))
      throw new UserError(`The ${title} does not exist. Create it, or correct ${setting}.`, SECRET_NOT_FOUND);
    if (hasStatus(error, 403))
      throw new UserError(`Grant ${client.identity} "get" on the ${title}.`, 'AccessDenied');
    throw new Error(`Cannot read the ${title}. ${messageOf(error)}`);
  }
}

/** The decoder drops a byte-order mark. */
export function asText(entries: ReadonlyMap<string, Buffer>): Map<string, string> {
  return new Map(Array.from(entries, ([key, bytes]) => [key, new TextDecoder().decode(bytes)]));
}

/** Leaves a Secret of that name as it is. */
export async function createSecret(
  ctx: Context,
  client: KubeClient,
  metadata: SecretName,
  fields: object,
): Promise<void> {
  await client
    .create(ctx, collectionPath(SECRETS, metadata.namespace), { metadata, ...fields })
    .catch((error: unknown) => {
      if (hasStatus(error, 403))
        throw new UserError(
          `Grant ${client.identity} "create" on "secrets" in ${metadata.namespace}.`,
          'AccessDenied',
        );
      if (!isConflict(error)) throw error;
    });
}
