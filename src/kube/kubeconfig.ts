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
import { readTextFile } from '../base/text-file.ts';
import { formatList, unique } from '../base/lists.ts';
import type { Credentials } from './connection.ts';

export interface Kubeconfig {
  readonly context: string;
  readonly server: string;
  authenticate(): Promise<{ credentials: Credentials; proxyAgent: Agent | undefined }>;
}

interface Parsed {
  readonly config: KubeConfig;
  /** By user, for every user. */
  readonly tokenFiles: readonly (readonly [string, string | undefined])[];
}

interface Plugin {
  apiVersion?: string;
  command?: string;
  env?: { name: string; value: string }[] | null;
}

/** Merges the files as kubectl does: the first to set something wins. */
export async function loadKubeconfig(files: readonly string[], context?: string): Promise<Kubeconfig> {
  const parsed = await Promise.all(files.map(readKubeconfig));
  const merged = <T extends { name: string }>(listOf: (config: KubeConfig) => T[]): T[] =>
    unique(
      parsed.flatMap(({ config }) => listOf(config)),
      ({ name }) => name,
    );
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: merged(({ clusters }) => clusters),
    users: merged(({ users }) => users),
    contexts: merged(({ contexts }) => contexts),
    currentContext: context ?? parsed.map((each) => each.config.currentContext).find(Boolean) ?? '',
  });
  if (config.contexts.length === 0)
    throw new Error('this is not a valid kubeconfig, since it has no context.');
  if (context && !config.getContextObject(context)) {
    const names = formatList(config.contexts.map(({ name }) => name));
    throw new Error(`there is no context ${JSON.stringify(context)}. Give --context one of: ${names}.`);
  }
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error('current-context must name a context whose cluster is in the file.');
  const user = config.getCurrentUser();
  if (!user) throw new Error("the current context's user is not in the file.");
  const tokenFile = parsed.flatMap(({ tokenFiles }) => tokenFiles).find(([name]) => name === user.name)?.[1];

  return {
    context: config.currentContext,
    server: cluster.server,
    async authenticate() {
      const options: RequestOptions & { headers: OutgoingHttpHeaders } = { headers: {} };
      try {
        await config.applyToHTTPSOptions(options);
        if (tokenFile) options.headers.Authorization = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
      } catch (error) {
        const command = (user.exec as Plugin | undefined)?.command;
        if (command)
          throw new Error(
            `the credential plugin ${command} failed${codeOf(error)}. Run kubectl once, to sign in or to see its message.`,
          );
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

async function readKubeconfig(file: string): Promise<Parsed> {
  const text = await readTextFile(file, 'the kubeconfig');
  if (text === undefined) throw new Error('the file cannot be read (ENOENT).');
  const directory = dirname(resolve(file));
  try {
    const config = new KubeConfig();
    const written = parse(text, { logLevel: 'error' }) as {
      users?: { name: string; user?: { tokenFile?: string } }[];
    } | null;
    // As kubectl does, it overlooks an incomplete entry that is not used.
    if (written) config.loadFromString(text, { onInvalidEntry: 'filter' });
    for (const { exec } of config.users as { exec?: Plugin }[]) if (exec) prepare(exec, directory);
    config.makePathsAbsolute(directory);
    // The library overlooks `tokenFile`, which is how a kubeconfig names a token that rotates.
    const tokenFiles = (written?.users ?? []).map(
      ({ name, user }) => [name, user?.tokenFile && resolve(directory, user.tokenFile)] as const,
    );
    return { config, tokenFiles };
  } catch {
    throw new Error('this is not a valid kubeconfig. `kubectl config view` can show what is wrong with it.');
  }
}

/** Adds what kubectl does for a credential plugin, and the library does not. */
function prepare(plugin: Plugin, directory: string): void {
  const { apiVersion, command } = plugin;
  if (command?.includes('/')) plugin.command = resolve(directory, command);
  const info = { apiVersion, kind: 'ExecCredential', spec: { interactive: false } };
  plugin.env = [...(plugin.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) }];
}

function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? ` (${String(error.code)})` : '';
}
