export interface InstallOptions {
  /** Supplies PATH and the cache's place, and is handed to the installer. */
  env: NodeJS.ProcessEnv;
  /** Told, a short line at a time, how a download or install is going. */
  onProgress: (status: string) => void;
}
