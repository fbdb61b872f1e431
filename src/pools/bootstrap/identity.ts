import { createHash, createHmac, randomBytes, timingSafeEqual, X509Certificate } from 'node:crypto';
import type { Context } from '../../base/context.ts';
import { UserError } from '../../base/errors.ts';
import { Cluster } from '../../cloud/identity/cluster.ts';
import { KubeClient } from '../../kube/client.ts';
import { keyOf } from '../../kube/objects.ts';
import { createSecret, readSecret, SECRET_NOT_FOUND } from '../../kube/secret.ts';
import { selfSign, type KeyPair } from '../../metrics/certificates.ts';
import { IDENTITY_SECRET, type Launch, type Machine } from '../api/types.ts';

import { clientTokenOf } from '../api/ownership.ts';

/** What a ticket says, once its HMAC has been checked. */
export interface Ticket {
  readonly machineUid: string;
  readonly clientToken: string;
}

/** The key that signs tickets, and the certificate that instances pin. Every leader uses the same. */
export class BootstrapIdentity {
  /** As curl's `--pinnedpubkey` takes it. */
  readonly pin: string;

  constructor(
    private readonly hmacKey: Buffer,
    readonly keyPair: KeyPair,
    private readonly cluster: Cluster,
  ) {
    this.pin = `sha256//${publicKeyHash(keyPair.cert).toString('base64')}`;
  }

  ticketFor({ metadata }: Machine, { attempt, clientToken }: Launch): string {
    return `${metadata.uid}.${attempt}.${this.#sign(clientToken).toString('hex')}`;
  }

  /** It needs no lookup, so that a stranger's request costs none. */
  verify(ticket: string): Ticket | undefined {
    const [, machineUid, attempt, signature] =
      /^([\da-f-]{36})\.(\d{1,9})\.([\da-f]{64})$/.exec(ticket) ?? [];
    if (!machineUid || !signature) return undefined;
    const clientToken = clientTokenOf(this.cluster, machineUid, Number(attempt));
    return timingSafeEqual(Buffer.from(signature, 'hex'), this.#sign(clientToken))
      ? { machineUid, clientToken }
      : undefined;
  }

  /** Derived, so that a repeated claim gets the same token, and any leader can name its Secret. */
  bootstrapTokenFor({ clientToken }: Launch): { id: string; secret: string } {
    const digits = BigInt(`0x${this.#sign(`bootstrap token ${clientToken}`).toString('hex')}`)
      .toString(36)
      .padStart(22, '0');
    return { id: digits.slice(-6), secret: digits.slice(-22, -6) };
  }

  #sign(text: string): Buffer {
    return createHmac('sha256', this.hmacKey).update(text).digest();
  }
}

export function publicKeyHash(certificate: string | Buffer): Buffer {
  const der = new X509Certificate(certificate).publicKey.export({ type: 'spki', format: 'der' });
  return createHash('sha256').update(der).digest();
}

/** Reads the Secret, which is made on first use. */
export async function loadIdentity(
  ctx: Context,
  client: KubeClient,
  cluster: Cluster,
  namespace: string,
): Promise<BootstrapIdentity> {
  const name = { namespace, name: IDENTITY_SECRET };
  const read = (): Promise<Map<string, Buffer>> => readSecret(ctx, client, name, '--nodepool-namespace');
  const entries = await read().catch(async (error: unknown) => {
    if (!(error instanceof UserError) || error.reason !== SECRET_NOT_FOUND) throw error;
    const { cert, key } = await selfSign('ec');
    const stringData = { 'hmac.key': randomBytes(32).toString('hex'), 'tls.crt': cert, 'tls.key': key };
    await createSecret(ctx, client, name, { stringData });
    return read();
  });
  const [hmacKey, cert, key] = ['hmac.key', 'tls.crt', 'tls.key'].map((entry) => entries.get(entry));
  if (!hmacKey?.length || !cert || !key)
    throw new UserError(
      `The Secret ${keyOf({ metadata: name })} lacks hmac.key, tls.crt or tls.key. Delete it, and a new one is made.`,
    );
  return new BootstrapIdentity(hmacKey, { cert: String(cert), key: String(key) }, cluster);
}
