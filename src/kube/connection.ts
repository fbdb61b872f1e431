import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { createSecureContext } from 'node:tls';
import { UserError, messageOf } from '../base/errors.ts';

export interface Credentials {
  readonly headers: OutgoingHttpHeaders;
  readonly tls: Pick<RequestOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;
}

/** The API server's address, and our credentials for it. */
export interface Connection {
  readonly server: URL;
  /** Describes the credentials, for error messages. */
  readonly identity: string;
  /** Set when the server is reached through a proxy. */
  readonly proxyAgent?: Agent;
  /** Reads afresh on each call, since tokens and certificates rotate. Its errors quote no secret. */
  readCredentials(): Promise<Credentials>;
}

export interface ConnectionFlags {
  readonly kubeconfig?: string | undefined;
  /** The flag that gave `kubeconfig`, if not --kubeconfig. */
  readonly kubeconfigFlag?: string;
  readonly master?: string | undefined;
  /** Where the pod's token and CA are mounted. */
  readonly serviceAccountDirectory?: string;
}

const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';
const NO_CREDENTIALS: Credentials = { headers: {}, tls: {} };

/** Reads the flags as the Go controllers do: the pod's own identity applies only when both are empty. */
export async function findConnection(flags: ConnectionFlags): Promise<Connection> {
  const master = flags.master ? parseServer(flags.master, '--master') : undefined;
  if (flags.kubeconfig) return fromKubeconfig(flags.kubeconfig, master, flags.kubeconfigFlag);
  if (master) return anonymous(master, 'the anonymous user (--master without --kubeconfig)');
  return inCluster(flags.serviceAccountDirectory ?? SERVICE_ACCOUNT_DIRECTORY);
}

async function fromKubeconfig(
  file: string,
  master: URL | undefined,
  flagName = '--kubeconfig',
): Promise<Connection> {
  const flag = `${flagName}=${file}`;
  // Loaded on demand: the library is large, and a pod has no use for it.
  const { loadKubeconfig } = await import('./kubeconfig.ts');
  try {
    const kubeconfig = await loadKubeconfig(file);
    const server = master ?? parseServer(kubeconfig.server, "the cluster's server");
    if (server.protocol === 'http:') return anonymous(server, 'the anonymous user (plain HTTP)');
    const { credentials, proxyAgent } = await kubeconfig.authenticate();
    checkKeyPair(credentials);
    return {
      server,
      proxyAgent,
      identity: `the user of ${flag}`,
      readCredentials: async () => (await kubeconfig.authenticate()).credentials,
    };
  } catch (error) {
    throw new UserError(`${flag}: ${messageOf(error)}`);
  }
}

async function inCluster(directory: string): Promise<Connection> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (!host || !port) {
    throw new UserError(
      'Not running in a cluster (KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set). Pass --kubeconfig=FILE.',
    );
  }
  const readCredentials = async (): Promise<Credentials> => ({
    headers: { Authorization: `Bearer ${(await readFile(`${directory}/token`, 'utf8')).trim()}` },
    tls: { ca: await readFile(`${directory}/ca.crt`, 'utf8') },
  });
  await readCredentials().catch((error: unknown) => {
    throw new UserError(
      `Cannot read the pod's ServiceAccount (${messageOf(error)}). Set automountServiceAccountToken: true, or pass --kubeconfig=FILE.`,
    );
  });
  const server = parseServer(`${isIPv6(host) ? `[${host}]` : host}:${port}`, 'KUBERNETES_SERVICE_HOST');
  return { server, identity: "the pod's ServiceAccount", readCredentials };
}

function anonymous(server: URL, identity: string): Connection {
  return { server, identity, readCredentials: () => Promise.resolve(NO_CREDENTIALS) };
}

function parseServer(address: string, setting: string): URL {
  const url = address.includes('://') ? address : `https://${address}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
  throw new UserError(`${setting} must be a URL such as https://10.0.0.1:6443.`);
}

function checkKeyPair({ tls: { cert, key } }: Credentials): void {
  try {
    // An empty list spares loading the system's authorities.
    createSecureContext({ cert, key, ca: [] });
  } catch {
    throw new Error("the user's client certificate and key are not a matching PEM pair.");
  }
}
