import { join } from 'node:path';

import ini from 'ini';
import { UserError } from '../../../base/errors.ts';
import { readTextFileIfVisible } from '../../../base/text-file.ts';
import { type Environment, isObject } from '../../environment/environment.ts';
import { staticKeys } from './keys.ts';
import type { StsOptions } from './roles.ts';
import type { CredentialSource } from './source.ts';

const ROLE_FIELDS = ['role_arn', 'credential_source', 'credential_process', 'sso_role_name', 'login_session'];

/**
 * The chosen profile of ~/.aws/credentials and ~/.aws/config. Without `sts` only its access keys count,
 * because following a `role_arn` would send another cloud's keys to AWS.
 */
export async function fromSharedFiles(
  environment: Environment,
  sts: StsOptions | undefined,
): Promise<CredentialSource | undefined> {
  const pathOf = (variable: string, file: string): string =>
    environment.variable(variable)?.replace(/^~(?=\/)/, environment.home) ??
    join(environment.home, '.aws', file);
  const filepath = pathOf('AWS_SHARED_CREDENTIALS_FILE', 'credentials');
  const configFilepath = pathOf('AWS_CONFIG_FILE', 'config');
  const askedFor = environment.variable('AWS_PROFILE');
  const profile = askedFor ?? 'default';

  const fields = new Map([
    ...(await readProfile(configFilepath, [profile, `profile ${profile}`])),
    ...(await readProfile(filepath, [profile])),
  ]);
  const origin = `profile "${profile}" in ${filepath} or ${configFilepath}`;
  if (askedFor && fields.size === 0) {
    throw new UserError(
      `AWS_PROFILE is set, but there is no ${origin}. Mount the file, or unset AWS_PROFILE.`,
    );
  }

  if (sts && ROLE_FIELDS.some((field) => fields.has(field))) {
    const { fromIni, fromTemporaryCredentials, fromWebToken } = await import('./sdk-providers.ts');
    return {
      origin,
      remedy: 'Check the profile, that you are signed in, and the trust policy of any role that it names.',
      provider: fromIni({
        profile,
        filepath,
        configFilepath,
        // The SDK would otherwise never see a rotated file.
        ignoreCache: true,
        // For IAM Identity Center, which has a region and an endpoint of its own.
        clientConfig: { defaultsMode: sts.defaultsMode, requestHandler: sts.requestHandler },
        roleAssumer: (masterCredentials, params) =>
          fromTemporaryCredentials({ masterCredentials, params, clientConfig: sts })(),
        roleAssumerWithWebIdentity: ({ RoleArn, RoleSessionName, WebIdentityToken }) =>
          fromWebToken({
            roleArn: RoleArn,
            roleSessionName: RoleSessionName,
            webIdentityToken: WebIdentityToken,
            clientConfig: sts,
          })(),
      }),
    };
  }

  const accessKeyId = fields.get('aws_access_key_id');
  const secretAccessKey = fields.get('aws_secret_access_key');
  if (!accessKeyId && !secretAccessKey) return undefined;
  if (!accessKeyId || !secretAccessKey) {
    throw new UserError(`The ${origin} needs both aws_access_key_id and aws_secret_access_key.`);
  }
  return staticKeys(origin, { accessKeyId, secretAccessKey, sessionToken: fields.get('aws_session_token') });
}

async function readProfile(path: string, sectionNames: readonly string[]): Promise<[string, string][]> {
  const text = (await readTextFileIfVisible(path, 'the shared AWS file')) ?? '';
  // `ini` overlooks a header that is indented or followed by a comment, and nests names at their dots.
  const file: unknown = ini.parse(text.replace(/^[ \t]*\[[ \t]*(.*?)[ \t]*\].*$/gm, '[$1]'));
  return sectionNames.flatMap((name) => {
    const section = name
      .split('.')
      .reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), file);
    return Object.entries(isObject(section) ? section : {}).flatMap(([key, value]): [string, string][] =>
      typeof value === 'string' && value ? [[key.toLowerCase(), value]] : [],
    );
  });
}
