import { randomBytes, randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { Account } from './account.ts';
import type { Call, CallLog } from './calls.ts';
import type { MetadataSettings } from './cloud.ts';
import type { Keys } from './keys.ts';
import { metadataDocuments, readMetadata } from './metadata-tree.ts';

const LONGEST_TOKEN_SECONDS = 21_600;
const TOKEN_LIFETIME = 'x-aws-ec2-metadata-token-ttl-seconds';
const ROLE_SESSION_SECONDS = 21_600;
const ROLE_FOLDER = 'meta-data/iam/security-credentials';

type Answer = [status: number, body?: string];

export function metadataServer(
  account: Account,
  settings: MetadataSettings,
  keys: Keys,
  log: CallLog,
): Server {
  const service = new MetadataService(account, settings, keys);
  return createServer((request, response) => {
    const call: Call = {
      service: 'metadata',
      action: `${request.method ?? ''} ${request.url ?? ''}`,
      params: {},
      write: false,
      requestId: randomUUID(),
      receivedAt: Date.now(),
    };
    log.calls.push(call);
    const answer = service.answer(request);
    if (answer === 'silence') return;
    const [status, body] = answer;
    call.status = status;
    response.setHeader('content-type', 'text/plain');
    // The Go SDK discards a token that comes without its lifetime.
    const lifetime = request.headers[TOKEN_LIFETIME];
    if (status === 200 && body && lifetime) response.setHeader(TOKEN_LIFETIME, lifetime);
    void log.notifyListeners(call).then(() => response.writeHead(status).end(body));
  });
}

class MetadataService {
  readonly #tokenExpiries = new Map<string, number>();

  constructor(
    private readonly account: Account,
    private readonly settings: MetadataSettings,
    private readonly keys: Keys,
  ) {}

  answer({ method, url = '', headers }: IncomingMessage): Answer | 'silence' {
    const { mode } = this.settings;
    if (mode === 'hanging') return 'silence';
    if (mode === 'unauthorized') return [401];
    if (mode === 'forbidden') return [403];
    if (method === 'PUT' && url === '/latest/api/token') {
      return this.#issueToken(Number(headers[TOKEN_LIFETIME]));
    }
    if (method !== 'GET') return [405];
    if (!this.#admits(headers['x-aws-ec2-metadata-token']?.toString())) return [401];
    const body = url.startsWith('/latest/')
      ? this.#read(decodePath(url.slice('/latest/'.length)))
      : undefined;
    return body === undefined ? [404, 'Not Found'] : [200, body];
  }

  #issueToken(seconds: number): Answer | 'silence' {
    if (this.settings.mode === 'v1-only') {
      const { tokenRequest } = this.account.behaviour;
      return tokenRequest === 'hangs' ? 'silence' : [tokenRequest === 'empty' ? 200 : 405];
    }
    if (!(seconds >= 1 && seconds <= LONGEST_TOKEN_SECONDS)) return [400];
    const token = randomBytes(24).toString('base64url');
    this.#tokenExpiries.set(token, Date.now() + seconds * 1000);
    return [200, token];
  }

  #admits(token: string | undefined): boolean {
    const { mode } = this.settings;
    if (mode === 'v1-only') return true;
    return token === undefined ? mode === 'v1-or-v2' : (this.#tokenExpiries.get(token) ?? 0) > Date.now();
  }

  #read(path: string): string | undefined {
    const { instanceId = '', roleName } = this.settings;
    const instance = this.account.state.instances.get(instanceId);
    const documents = instance ? metadataDocuments(this.account, instance) : new Map<string, string>();
    if (roleName !== undefined) {
      const rolePath = `${ROLE_FOLDER}/${roleName}`;
      documents.set(rolePath, path === rolePath ? this.#roleCredentials(roleName) : '');
    }
    return readMetadata(documents, path);
  }

  #roleCredentials(roleName: string): string {
    const session = this.keys.startSession(
      `arn:aws:iam::${this.account.id}:role/${roleName}`,
      ROLE_SESSION_SECONDS,
    );
    return JSON.stringify({
      Code: 'Success',
      Type: 'AWS-HMAC',
      AccessKeyId: session.accessKeyId,
      SecretAccessKey: session.secretAccessKey,
      Token: session.sessionToken,
      Expiration: new Date(session.expiresAt).toISOString(),
    });
  }
}

function decodePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
