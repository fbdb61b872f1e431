import { mkdir, rename, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

// The sandbox is a bundle of its own, so the controller never loads it and an image can leave it out.
const ENTRY_POINTS = [
  { in: 'src/main.ts', out: 'outrigger' },
  { in: 'sandbox/main.ts', out: 'sandbox' },
];

const { outputFiles } = await build({
  entryPoints: ENTRY_POINTS,
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  format: 'esm',
  // The AWS SDK can be tree-shaken only from its ES modules.
  mainFields: ['module', 'main'],
  conditions: ['module'],
  // Some dependencies are CommonJS and call require() for Node's own modules.
  banner: {
    js: "import { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);",
  },
  minifyWhitespace: true,
  minifySyntax: true,
  // Node prints the whole source line of an uncaught error.
  lineLimit: 160,
  write: false,
});

await mkdir('dist', { recursive: true });
for (const { path, contents } of outputFiles) {
  // Renamed into place, so that a command starting meanwhile never reads half a bundle.
  const partial = `${path}.${process.pid}`;
  await writeFile(partial, contents, { mode: 0o755 });
  await rename(partial, path);
}
