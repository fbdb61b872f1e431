import { findBinaries } from '../../sandbox/control-plane/binaries.ts';
import { installFromConda, type CondaEnvironment } from '../../sandbox/tools/conda.ts';
import { userEnvironment } from './environment.ts';
import { outsideGuard } from './guard/exemption.ts';

/** For a hook that may have to download a tool. */
export const INSTALL_TIMEOUT_MS = 20 * 60_000;

const options = { env: userEnvironment, onProgress: (status: string) => console.error(`  ${status}`) };

export function controlPlaneBinaries() {
  return outsideGuard(() => findBinaries(options));
}

/** The `bin` directory of some conda-forge packages, installed on first use. */
export function condaTools(environment: CondaEnvironment) {
  return outsideGuard(() => installFromConda(environment, options));
}
