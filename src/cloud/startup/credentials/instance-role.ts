import type { AwsCredentialIdentity, AwsCredentialIdentityProvider } from '@smithy/types';
import { isObject } from '../environment.ts';
import type { Metadata } from '../metadata.ts';

const ROLES_PATH = 'iam/security-credentials/';
const REFRESH_AHEAD_MS = 5 * 60_000;
const MIN_REFRESH_INTERVAL_MS = 30_000;

type Expiring = AwsCredentialIdentity & { readonly expiration: Date };

/** Read through our own metadata client, because the SDK's knows nothing of a ServiceOverride. */
export function fromInstanceRole(
  metadata: Pick<Metadata, 'get'>,
  now = Date.now,
): AwsCredentialIdentityProvider {
  let current: Expiring | undefined;
  let refreshAt = 0;
  let refreshing: Promise<Expiring> | undefined;

  async function refresh(): Promise<Expiring> {
    try {
      current = await readRole(metadata);
    } catch (error) {
      // An outage of the metadata service need not stop calls while the last credentials hold.
      if (!current || current.expiration.getTime() <= now()) throw error;
    }
    refreshAt = Math.max(current.expiration.getTime() - REFRESH_AHEAD_MS, now() + MIN_REFRESH_INTERVAL_MS);
    return current;
  }

  return async () => {
    if (current && now() < refreshAt) return current;
    return (refreshing ??= refresh().finally(() => (refreshing = undefined)));
  };
}

async function readRole(metadata: Pick<Metadata, 'get'>): Promise<Expiring> {
  const [role = ''] = (await metadata.get(ROLES_PATH)).split('\n');
  const { AccessKeyId, SecretAccessKey, Token, Expiration } = parseQuietly(
    await metadata.get(ROLES_PATH + role),
  );
  const expiration = new Date(typeof Expiration === 'string' ? Expiration : NaN);
  if (
    typeof AccessKeyId !== 'string' ||
    typeof SecretAccessKey !== 'string' ||
    typeof Token !== 'string' ||
    Number.isNaN(expiration.getTime())
  ) {
    throw new Error(`instance metadata gave no usable credentials for the role ${role}`);
  }
  return { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: Token, expiration };
}

/** The parser's own message would quote the credentials. */
function parseQuietly(json: string): Record<string, unknown> {
  try {
    const parsed: unknown = JSON.parse(json);
    return isObject(parsed) ? parsed : {};
  } catch {
    return {};
  }
}
