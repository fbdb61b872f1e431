import type { AwsCredentialIdentityProvider } from '@smithy/types';
import type { ApiService } from '../profiles/profile.ts';
import type { HttpHandler } from './transport.ts';

export interface Endpoint {
  readonly url: string;
  readonly signingName: string;
  readonly signingRegion: string;
}

/** The settings from which every API client is built. */
export interface Connection {
  readonly region: string;
  readonly credentials: AwsCredentialIdentityProvider;
  readonly transport: HttpHandler;
  /** Throws a UserError that names the missing setting if the API has no endpoint. */
  endpoint(service: ApiService): Endpoint;
}

/** Each of these, if left unset, is read from AWS variables and shared files that may be another tool's. */
export const PINNED_SDK_OPTIONS = {
  // `auto` would ask instance metadata for the region.
  defaultsMode: 'standard',
  retryMode: 'standard',
  ignoreConfiguredEndpointUrls: true,
  // The URL already reflects these two, and the SDK refuses them beside an explicit endpoint.
  useFipsEndpoint: false,
  useDualstackEndpoint: false,
} as const;

type EndpointOptions = typeof PINNED_SDK_OPTIONS & Omit<Endpoint, 'url'> & { readonly endpoint: string };

export type ClientOptions = EndpointOptions & {
  readonly region: string;
  readonly credentials: AwsCredentialIdentityProvider;
};

/** What to spread into the constructor of an AWS SDK client, so that it calls and signs as configured. */
export function clientOptions(connection: Connection, service: ApiService): ClientOptions {
  const { region, credentials } = connection;
  return { ...endpointOptions(connection.endpoint(service)), region, credentials };
}

export function endpointOptions({ url, signingName, signingRegion }: Endpoint): EndpointOptions {
  return { ...PINNED_SDK_OPTIONS, endpoint: url, signingName, signingRegion };
}
