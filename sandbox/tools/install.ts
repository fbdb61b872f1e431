export interface InstallOptions {
  /** Supplies PATH and the cache's place, and is handed to the installer. */
  env: NodeJS.ProcessEnv;
  /** Called with short progress messages during a download or install. */
  onProgress: (status: string) => void;
}

/** Moves in coarse steps, so that a log of it stays short. */
export function describeAmount(receivedBytes: number, totalBytes: number): string {
  if (totalBytes === 0) return `${Math.floor(receivedBytes / 5e6) * 5} MB`;
  return `${Math.floor(Math.min(receivedBytes / totalBytes, 1) * 10) * 10}% of ${Math.ceil(totalBytes / 1e6)} MB`;
}
