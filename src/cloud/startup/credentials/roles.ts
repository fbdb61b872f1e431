import type { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import type { HttpRequest, Pluggable } from '@smithy/types';
import { UserError } from '../../../base/errors.ts';
import type { Endpoint } from '../../calls/connection.ts';
import { checkedReply } from '../../calls/query-replies.ts';
import { actionOf, type HttpHandler } from '../../calls/transport.ts';
import { endpointVariants } from '../../environment/endpoints.ts';
import { type Environment, isObject } from '../../environment/environment.ts';
import type { CredentialSource } from './source.ts';

export type StsOptions = NonNullable<Parameters<typeof fromTemporaryCredentials>[0]['clientConfig']>;

const SESSION_NAME = 'outrigger';
const STS_TIMEOUT_MS = 5000;

/** Each of these, if left unset, is read from AWS variables and shared files that may be another tool's. */
const PINNED_SDK_OPTIONS = {
  // `auto` would ask instance metadata for the region.
  defaultsMode: 'standard',
  retryMode: 'standard',
  ignoreConfiguredEndpointUrls: true,
} as const;

export function stsOptions(
  region: string,
  override: Endpoint | undefined,
  environment: Environment,
  transport: HttpHandler,
): StsOptions {
  const { fips, dualStack } = endpointVariants(environment);
  return {
    ...PINNED_SDK_OPTIONS,
    ...(override && {
      endpoint: override.url,
      signingName: override.signingName,
      signingRegion: override.signingRegion,
    }),
    // The SDK refuses these two beside an explicit endpoint.
    useFipsEndpoint: fips && !override,
    useDualstackEndpoint: dualStack && !override,
    region,
    maxAttempts: 2,
    requestHandler: {
      async handle(request: HttpRequest) {
        const { response } = await transport.handle(request, {
          abortSignal: AbortSignal.timeout(STS_TIMEOUT_MS),
        });
        // A sign-in through IAM Identity Center comes this way too, and is JSON.
        const isSts = String(request.body).includes('Action=');
        return { response: isSts ? checkedReply(actionOf(request), response) : response };
      },
    },
  };
}

/** IAM roles for service accounts. */
export async function fromWebIdentity(
  environment: Environment,
  sts: StsOptions,
): Promise<CredentialSource | undefined> {
  const webIdentityTokenFile = environment.variable('AWS_WEB_IDENTITY_TOKEN_FILE');
  if (!webIdentityTokenFile) return undefined;
  const roleArn = environment.variable('AWS_ROLE_ARN');
  if (!roleArn) throw new UserError('AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not. Set both.');
  const roleSessionName = environment.variable('AWS_ROLE_SESSION_NAME') ?? SESSION_NAME;
  const { fromTokenFile } = await import('./sdk-providers.ts');
  return {
    origin: 'AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE',
    remedy: "Check that the token is mounted, and that the role's trust policy admits this service account.",
    provider: fromTokenFile({ webIdentityTokenFile, roleArn, roleSessionName, clientConfig: sts }),
  };
}

/** EKS Pod Identity and ECS task roles. */
export async function fromContainerAgent(environment: Environment): Promise<CredentialSource | undefined> {
  const relativeUri = environment.variable('AWS_CONTAINER_CREDENTIALS_RELATIVE_URI');
  const fullUri = environment.variable('AWS_CONTAINER_CREDENTIALS_FULL_URI');
  if (!relativeUri && !fullUri) return undefined;
  const origin = `AWS_CONTAINER_CREDENTIALS_${relativeUri ? 'RELATIVE' : 'FULL'}_URI`;
  const { fromHttp } = await import('./sdk-providers.ts');
  try {
    const provider = fromHttp({
      awsContainerCredentialsRelativeUri: relativeUri,
      awsContainerCredentialsFullUri: fullUri,
      awsContainerAuthorizationToken: environment.variable('AWS_CONTAINER_AUTHORIZATION_TOKEN'),
      awsContainerAuthorizationTokenFile: environment.variable('AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE'),
    });
    return { origin, remedy: 'Check that the credentials agent runs on this node.', provider };
  } catch {
    throw new UserError(`${origin} must be an https URL, or the address of the node's credentials agent.`);
  }
}

export async function assumeRole(
  base: CredentialSource,
  { roleArn, sourceArn }: { roleArn: string; sourceArn: string | undefined },
  sts: StsOptions,
): Promise<CredentialSource> {
  if (!/^arn:[^:]+:iam::\d+:role\/\S+$/.test(roleArn)) {
    throw new UserError('RoleARN in the cloud config must look like arn:aws:iam::123456789012:role/name.');
  }
  const { fromTemporaryCredentials } = await import('./sdk-providers.ts');
  return {
    origin: `RoleARN ${roleArn}, assumed with those from ${base.origin}`,
    remedy: "Check RoleARN in the cloud config, and that the role's trust policy allows sts:AssumeRole.",
    provider: fromTemporaryCredentials({
      masterCredentials: base.provider,
      params: { RoleArn: roleArn, RoleSessionName: SESSION_NAME },
      clientConfig: sts,
      clientPlugins: sourceArn ? [sourceHeaders(sourceArn)] : [],
    }),
  };
}

/** Tells STS on whose behalf the role is assumed, which guards against a confused deputy. */
function sourceHeaders(sourceArn: string): Pluggable<object, object> {
  const headers = { 'x-amz-source-arn': sourceArn, 'x-amz-source-account': sourceArn.split(':')[4] };
  return {
    applyToStack(stack) {
      stack.add(
        (next) => (args) => {
          if (isObject(args.request) && isObject(args.request.headers))
            Object.assign(args.request.headers, headers);
          return next(args);
        },
        // The SDK applies its plugins again at every refresh.
        { step: 'build', name: 'sourceHeaders', override: true },
      );
    },
  };
}
