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
