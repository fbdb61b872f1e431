import type { AwsCredentialIdentityProvider } from '@smithy/types';

/** A place that has been set up to give credentials. */
export interface CredentialSource {
  /** Completes the phrase "credentials from ...", and names the settings involved. */
  readonly origin: string;
  /** What to do if it fails. */
  readonly remedy: string;
  readonly provider: AwsCredentialIdentityProvider;
}
