import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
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
  /** The kubeconfig's context, if one is used. */
  readonly context?: string;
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
  const { kubeconfig, kubeconfigFlag = '--kubeconfig' } = flags;
  if (kubeconfig)
    return fromKubeconfig({ origin: `${kubeconfigFlag}=${kubeconfig}`, files: [kubeconfig] }, master);
  if (master) return anonymous(master, 'the anonymous user (--master without --kubeconfig)');
  return inCluster(flags.serviceAccountDirectory ?? SERVICE_ACCOUNT_DIRECTORY);
}

/** For a command that a person runs. It looks where kubectl does, and in a pod falls back on the pod's identity. */
export async function findConnectionAsKubectl(
  flags: ConnectionFlags & { readonly context?: string | undefined },
): Promise<Connection> {
  const { kubeconfig, master, context } = flags;
  // --master alone has always meant no credentials, and the user's own must not go to that server unasked.
  if (master && !kubeconfig && !context) return findConnection(flags);
  const source = kubeconfig
    ? { origin: `--kubeconfig=${kubeconfig}`, files: [kubeconfig] }
    : usualKubeconfig();
  if (source.files.length > 0)
    return fromKubeconfig(source, master ? parseServer(master, '--master') : undefined, context);
  if (process.env.KUBERNETES_SERVICE_HOST && !context) return findConnection(flags);
  throw new UserError(
    `There is no kubeconfig at ${source.origin}. Set KUBECONFIG, or pass --kubeconfig=FILE.`,
  );
}

interface KubeconfigSource {
  /** The setting that named the files, for messages. */
  readonly origin: string;
  readonly files: readonly string[];
}

function usualKubeconfig(): KubeconfigSource {
  const { KUBECONFIG: list } = process.env;
  const inHome = join(homedir(), '.kube', 'config');
  const files = list ? list.split(delimiter) : [inHome];
  return { origin: list ? `KUBECONFIG=${list}` : inHome, files: files.filter((file) => existsSync(file)) };
}

async function fromKubeconfig(
  { origin, files }: KubeconfigSource,
  master: URL | undefined,
  wanted?: string,
): Promise<Connection> {
  // Loaded on demand: the library is large, and a pod has no use for it.
  const { loadKubeconfig } = await import('./kubeconfig.ts');
  try {
    const kubeconfig = await loadKubeconfig(files, wanted);
    const { context } = kubeconfig;
    const server = master ?? parseServer(kubeconfig.server, "the cluster's server");
    if (server.protocol === 'http:')
      return { ...anonymous(server, 'the anonymous user (plain HTTP)'), context };
    const { credentials, proxyAgent } = await kubeconfig.authenticate();
    checkKeyPair(credentials);
    return {
      server,
      context,
      proxyAgent,
      identity: `the user of ${origin}`,
      readCredentials: async () => (await kubeconfig.authenticate()).credentials,
    };
  } catch (error) {
    throw new UserError(`${origin}: ${messageOf(error)}`);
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
