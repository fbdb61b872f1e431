// Outscale's own API with nothing but a signer, so that no code of the controller takes part.
import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';

export interface OapiAccess {
  /** Ends in `/api/v1`. */
  endpoint: string;
  region: string;
  credentials: { accessKeyId: string; secretAccessKey: string };
}

const TIMEOUT_MS = 30_000;

/** A refusal rejects as the AWS SDK's do, with the cloud's code in `Code`, and has the HTTP `status`. */
export function oapiClient({ endpoint, region, credentials }: OapiAccess) {
  const signer = new SignatureV4({ service: 'api', region, credentials, sha256: Sha256 });
  return async (action: string, request: object = {}) => {
    const url = new URL(`${endpoint}/${action}`);
    const body = JSON.stringify(request);
    const { headers } = await signer.sign({
      method: 'POST',
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      headers: { host: url.host, 'content-type': 'application/json' },
      body,
    });
    const response = await fetch(url, {
      method: 'POST',
      headers,
      body,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) return response.json();
    const { status } = response;
    const refusal = (await response.json().catch(() => ({}))).Errors?.[0];
    const words = [status, refusal?.Code, refusal?.Type, refusal?.Details].filter(Boolean);
    throw Object.assign(new Error(`${action}: ${words.join(' ')}`), refusal, { status });
  };
}
