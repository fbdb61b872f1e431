import { join } from 'node:path';
import { installArchive } from '../tools/archive.ts';
import { cacheDirectory } from '../tools/cache.ts';
import { installFromConda, type CondaEnvironment } from '../tools/conda.ts';
import type { InstallOptions } from '../tools/install.ts';
import { findExecutable } from '../tools/search-path.ts';
import { ENVTEST_RELEASE, envtestArchive } from './envtest.ts';

export interface Binaries {
  apiServer: string;
  etcd: string;
  kubectl: string;
}

export const KUBERNETES: CondaEnvironment = {
  name: 'kubernetes-1.34.3',
  packages: ['kubernetes-server=1.34.3', 'kubernetes-client=1.34.3', 'etcd'],
  programs: ['kube-apiserver', 'etcd', 'kubectl'],
};
const ALL_THREE = 'kube-apiserver, etcd and kubectl';

/** Finds the control plane's programs on this machine, or else installs them in the cache. */
export async function findBinaries(options: InstallOptions): Promise<Binaries> {
  const { env } = options;
  if (env.KUBEBUILDER_ASSETS) {
    const chosen = binariesIn(env.KUBEBUILDER_ASSETS);
    if (!chosen) throw new Error(`KUBEBUILDER_ASSETS=${env.KUBEBUILDER_ASSETS} does not hold ${ALL_THREE}`);
    return chosen;
  }
  const cache = cacheDirectory(env);
  return (
    binariesIn(join(cache, KUBERNETES.name, 'bin')) ??
    binariesIn(join(cache, ENVTEST_RELEASE)) ??
    binariesIn(env.PATH) ??
    (await install(options))
  );
}

async function install(options: InstallOptions): Promise<Binaries> {
  const sources = [
    () => installFromConda(KUBERNETES, options),
    () => installArchive(envtestArchive(options.env), options),
  ];
  const problems: string[] = [];
  for (const source of sources) {
    try {
      const directory = await source();
      const binaries = binariesIn(directory);
      if (binaries) return binaries;
      problems.push(`${directory} is damaged: delete ${cacheDirectory(options.env)}`);
    } catch (error) {
      problems.push(error instanceof Error ? error.message : String(error));
    }
  }
  throw new Error(
    [
      `cannot install ${ALL_THREE}:`,
      ...problems.map((problem) => `- ${problem.replaceAll('\n', '\n    ')}`),
      'Put the three on PATH, or set KUBEBUILDER_ASSETS to a directory that holds them.',
    ].join('\n'),
  );
}

function binariesIn(searchPath: string | undefined): Binaries | undefined {
  const [apiServer, etcd, kubectl] = KUBERNETES.programs.map((name) => findExecutable(name, searchPath));
  return apiServer && etcd && kubectl ? { apiServer, etcd, kubectl } : undefined;
}
