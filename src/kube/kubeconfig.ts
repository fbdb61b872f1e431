/**
 * Reads a kubeconfig with @kubernetes/client-node. The library's errors quote the text that failed to
 * parse, which may be a token or a key, so none of them is passed on.
 */
import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse } from 'yaml';
import type { Credentials } from './connection.ts';

export interface Kubeconfig {
  readonly server: string;
  authenticate(): Promise<{ credentials: Credentials; proxyAgent: Agent | undefined }>;
}

export async function loadKubeconfig(file: string): Promise<Kubeconfig> {
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new Error(`the file cannot be read${codeOf(error)}.`);
  });
  const { config, tokenFile } = parseKubeconfig(text, dirname(resolve(file)));
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error('current-context must name a context whose cluster is in the file.');
  if (!config.getCurrentUser()) throw new Error("the current context's user is not in the file.");

  return {
    server: cluster.server,
    async authenticate() {
      const options: RequestOptions & { headers: OutgoingHttpHeaders } = { headers: {} };
      try {
        await config.applyToHTTPSOptions(options);
        if (tokenFile) options.headers.Authorization = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
      } catch (error) {
        throw new Error(`a certificate, key, token file or credential plugin is unusable${codeOf(error)}.`);
      }
      const { headers, agent, ca, cert, key, servername, rejectUnauthorized = true } = options;
      return {
        credentials: {
          headers,
          tls: { ca, cert, key, rejectUnauthorized, ...(servername && { servername }) },
        },
        proxyAgent: cluster.proxyUrl ? pooled(agent as Agent) : undefined,
      };
    },
  };
}

/** Each request brings its own client certificate or none, since controllers with other identities share this. */
function pooled(agent: Agent & { options?: RequestOptions }): Agent {
  delete agent.options?.cert;
  delete agent.options?.key;
  return Object.assign(agent, { keepAlive: true });
}

function parseKubeconfig(text: string, directory: string): { config: KubeConfig; tokenFile?: string } {
  try {
    const config = new KubeConfig();
    config.loadFromString(text);
    config.makePathsAbsolute(directory);
    // The library overlooks `tokenFile`, which is how a kubeconfig names a token that rotates.
    const { users } = parse(text, { logLevel: 'error' }) as {
      users?: { name: string; user?: { tokenFile?: string } }[];
    };
    const tokenFile = users?.find(({ name }) => name === config.getCurrentUser()?.name)?.user?.tokenFile;
    return { config, tokenFile: tokenFile && resolve(directory, tokenFile) };
  } catch {
    throw new Error('this is not a valid kubeconfig. `kubectl config view` can show what is wrong with it.');
  }
}

function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? ` (${String(error.code)})` : '';
}
