import { fileURLToPath, pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { scratchFile } from './scratch.ts';

const compiled = new Map<string, string>();

/**
 * The Node option that loads a module of this folder ahead of a child's own code. It is compiled
 * here, since a TypeScript loader in the child would also work through the product's whole bundle.
 */
export function preloadOption(module: string) {
  const path = compiled.get(module) ?? compile(module);
  compiled.set(module, path);
  return `--import=${pathToFileURL(path)}`;
}

function compile(module: string) {
  const { outputFiles } = buildSync({
    entryPoints: [fileURLToPath(new URL(module, import.meta.url))],
    bundle: true,
    platform: 'node',
    format: 'esm',
    write: false,
  });
  return scratchFile('preload.mjs', outputFiles.map(({ text }) => text).join(''));
}
