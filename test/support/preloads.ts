import { fileURLToPath, pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { scratchFile } from './scratch.ts';

const compiled = new Map<string, string>();

/**
 * The Node option that loads a module of this folder ahead of a child's own code. It is compiled
 * here, since a TypeScript loader in the child would also work through the product's whole bundle.
 */
export function preloadOption(module: string) {
  if (!compiled.has(module)) {
    const { outputFiles } = buildSync({
      entryPoints: [fileURLToPath(new URL(module, import.meta.url))],
      bundle: true,
      platform: 'node',
      format: 'esm',
      write: false,
    });
    compiled.set(module, scratchFile('preload.mjs', outputFiles[0].contents));
  }
  return `--import=${pathToFileURL(compiled.get(module))}`;
}
