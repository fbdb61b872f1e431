import type { AwsCredentialIdentity } from '@smithy/types';
import { isObject } from '../../environment/environment.ts';
import type { Metadata } from '../../environment/metadata.ts';

const ROLES_PATH = 'iam/security-credentials/';

/** Read through our own metadata client, because the SDK's knows nothing of a ServiceOverride. */
export async function readInstanceRole(metadata: Pick<Metadata, 'get'>): Promise<AwsCredentialIdentity> {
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
