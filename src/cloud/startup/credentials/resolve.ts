import { join } from 'node:path';
import type { AwsCredentialIdentityProvider } from '@smithy/types';
import type { Logger } from 'pino';
import { messageOf, UserError } from '../../../base/errors.ts';
import type { HttpHandler } from '../../calls/transport.ts';
import type { CloudConfig } from '../../config/cloud-config.ts';
import type { Endpoints } from '../../environment/endpoints.ts';
import type { Environment } from '../../environment/environment.ts';
import type { Metadata } from '../../environment/metadata.ts';
import type { Profile } from '../../profiles/profile.ts';
import { readInstanceRole } from './instance-role.ts';
import { keysFromEnvironment } from './keys.ts';
import { assumeRole, fromContainerAgent, fromWebIdentity, stsOptions } from './roles.ts';
import { RotatingCredentials } from './rotating.ts';
import { fromSharedFiles } from './shared-files.ts';
import type { CredentialSource } from './source.ts';

// Also bounds what has no timeout of its own, such as a credential_process.
const DEADLINE_MS = 30_000;

/** The inputs to the credential search that can change while the controller runs. */
export interface Surroundings {
  readonly environment: Environment;
  /** From a Secret that was named. They come ahead of every other source. */
  readonly keys?: CredentialSource;
}

interface Sources extends Surroundings {
  readonly profile: Profile;
  readonly config: CloudConfig;
  readonly region: string;
  readonly transport: HttpHandler;
  readonly endpoints: Endpoints;
  readonly metadata: Metadata;
  readonly log: Logger;
}

/**
 * Takes the first source that is set up, and tries it once. One that fails is an error, never a reason to
 * try the next: that would quietly act under another identity, often the node's broader one.
 */
export async function resolveCredentials(
  sources: Sources,
  lookAgain: () => Promise<Surroundings>,
): Promise<RotatingCredentials> {
  const { profile, config, log } = sources;
  if (config.roleArn && !profile.credentials.hasRoles) {
    log.warn(`RoleARN is not assumed, because ${profile.title} has no roles`);
  }
  const { origin, provider } = await findSource(sources);
  const first = await provider();
  log.info(`Using credentials from ${origin}`);
  const findAgain = async (): Promise<CredentialSource> => findSource({ ...sources, ...(await lookAgain()) });
  return new RotatingCredentials(origin, first, findAgain, log);
}

async function findSource(sources: Sources): Promise<CredentialSource> {
  const source = await (sources.profile.credentials.hasRoles ? keysOrRoles(sources) : keysOnly(sources));
  return { ...source, provider: explained(source) };
}

async function keysOnly({ profile, environment, keys }: Sources): Promise<CredentialSource> {
  const source =
    keys ?? keysFromEnvironment(profile, environment) ?? (await fromSharedFiles(environment, undefined));
  if (source) return source;
  throw new UserError(`No ${profile.title} credentials were found. ${howToGiveKeys(profile, environment)}`);
}

async function keysOrRoles(sources: Sources): Promise<CredentialSource> {
  const { profile, config, region, environment, endpoints, metadata, transport, keys } = sources;
  const sts = stsOptions(region, endpoints.redirection('roles'), environment, transport);
  const base = keys ??
    keysFromEnvironment(profile, environment) ??
    // As in the Go SDK, a token file wins over any profile, even one that AWS_PROFILE names.
    (await fromWebIdentity(environment, sts)) ??
    (await fromSharedFiles(environment, sts)) ??
    (await fromContainerAgent(environment)) ?? {
      origin: 'the instance role',
      remedy: `Attach a role to the instance, or use keys. ${howToGiveKeys(profile, environment)}`,
      provider: () => readInstanceRole(metadata),
    };
  const { roleArn, sourceArn } = config;
  return roleArn ? assumeRole({ ...base, provider: explained(base) }, { roleArn, sourceArn }, sts) : base;
}

function howToGiveKeys({ credentials, accountFile }: Profile, environment: Environment): string {
  const [pair] = credentials.keyVariables;
  const file = join(environment.home, accountFile?.pathInHome ?? '.aws/credentials');
  return `Set ${pair.accessKey} and ${pair.secretKey}, or put a profile in ${file}.`;
}

/**
 * An error that already has its remedy, so a role assumed on top of the failed source does not add another.
 */
class CredentialsError extends Error {}

function explained({ origin, remedy, provider }: CredentialSource): AwsCredentialIdentityProvider {
  return async () => {
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer in ${DEADLINE_MS / 1000} s`)), DEADLINE_MS);
    });
    try {
      // The calling client's settings are not passed on, so they cannot leak into the calls to STS.
      return await Promise.race([provider(), deadline]);
    } catch (error) {
      if (error instanceof CredentialsError) throw error;
      const cause = messageOf(error).replace(/\.$/, '');
      throw new CredentialsError(`Cannot get credentials from ${origin}: ${cause}. ${remedy}`);
    } finally {
      clearTimeout(timer);
    }
  };
}
