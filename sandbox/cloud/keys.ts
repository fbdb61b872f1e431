import { randomBytes } from 'node:crypto';
import type { PolicyDocument } from './access/policy.ts';

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export interface Role {
  arn: string;
  /** The only token that AssumeRoleWithWebIdentity takes. Without one, that call is denied. */
  webIdentityToken?: string;
  /** When set, AssumeRole needs it in the `x-amz-source-arn` header. */
  sourceArn?: string;
}

export interface Session extends Required<Credentials> {
  expiresAt: number;
  roleArn: string;
}

/** The access keys that the cloud honours, and the roles that hand out more. */
export class Keys {
  readonly #keys = new Map<string, Credentials | Session>();
  readonly #roles = new Map<string, Role>();
  readonly #policies = new Map<string, PolicyDocument | undefined>();

  /** Makes up whatever is not given. A key with a policy is judged by that alone, not by the account's. */
  add({ policy, ...given }: Partial<Credentials> & { policy?: PolicyDocument } = {}): Credentials {
    const credentials = { ...randomKey('EMULATED'), ...given };
    this.#keys.set(credentials.accessKeyId, { ...credentials });
    this.setPolicy(credentials.accessKeyId, policy);
    return credentials;
  }

  /** `undefined` puts the key back under the account's policy. */
  setPolicy(accessKeyId: string, policy: PolicyDocument | undefined): void {
    this.#policies.set(accessKeyId, policy);
  }

  policyOf(accessKeyId: string | undefined): PolicyDocument | undefined {
    return this.#policies.get(accessKeyId ?? '');
  }

  revoke(accessKeyId: string): void {
    this.#keys.delete(accessKeyId);
  }

  find(accessKeyId: string): Credentials | Session | undefined {
    return this.#keys.get(accessKeyId);
  }

  /** Only roles added here can be assumed. */
  addRole(role: Role): Role {
    this.#roles.set(role.arn, role);
    return role;
  }

  findRole(arn: string): Role | undefined {
    return this.#roles.get(arn);
  }

  /** The role behind a temporary key, to tell from the call log who made a call. */
  roleOf(accessKeyId: string | undefined): string | undefined {
    const key = this.#keys.get(accessKeyId ?? '');
    return key && 'roleArn' in key ? key.roleArn : undefined;
  }

  startSession(roleArn: string, seconds: number): Session {
    const session = {
      ...randomKey('SESSION0'),
      sessionToken: randomBytes(48).toString('base64'),
      expiresAt: Date.now() + seconds * 1000,
      roleArn,
    };
    this.#keys.set(session.accessKeyId, session);
    return session;
  }
}

function randomKey(prefix: string): Credentials {
  return {
    accessKeyId: prefix + randomBytes(6).toString('hex').toUpperCase(),
    secretAccessKey: randomBytes(20).toString('hex'),
  };
}
