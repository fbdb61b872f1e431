import type { AwsCredentialIdentity } from '@smithy/types';
import { UserError } from '../../../base/errors.ts';
import type { Environment } from '../../environment/environment.ts';
import type { KeyVariables, Profile } from '../../profiles/profile.ts';
import type { CredentialSource } from './source.ts';

/** Access keys from the environment, or else from the cloud's account file. */
export function keysFromEnvironment(
  profile: Profile,
  environment: Environment,
): CredentialSource | undefined {
  const pairs = profile.credentials.keyVariables;
  const namesOf = ({ accessKey, secretKey }: KeyVariables): string[] => [accessKey, secretKey];
  const pair =
    pairs.find((names) => namesOf(names).some((name) => environment.variable(name))) ??
    pairs.find((names) => namesOf(names).some((name) => environment.setting(name)));
  if (!pair) return undefined;

  const accessKey = environment.setting(pair.accessKey);
  const secretKey = environment.setting(pair.secretKey);
  if (!accessKey || !secretKey) {
    const missing = accessKey ? pair.secretKey : pair.accessKey;
    const present = accessKey?.origin ?? secretKey?.origin ?? '';
    throw new UserError(`${present} is set, but ${missing} is missing or empty. Set both.`);
  }
  return staticKeys(`${accessKey.origin} and ${secretKey.origin}`, {
    accessKeyId: accessKey.value,
    secretAccessKey: secretKey.value,
    sessionToken: environment.setting(pair.sessionToken)?.value,
  });
}

export function staticKeys(origin: string, keys: AwsCredentialIdentity): CredentialSource {
  // Checked here, because sending such a key would count toward Outscale's lockout and give a vaguer error.
  if (/[^!-~]/.test(keys.accessKeyId + keys.secretAccessKey)) {
    throw new UserError(
      `The keys from ${origin} hold a space or a character that no key has. Copy them again, and check ` +
        'that the Secret is base64-encoded exactly once.',
    );
  }
  return { origin, remedy: 'Check the keys.', provider: () => Promise.resolve({ ...keys }) };
}
