import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';

// We use the Kubernetes library only to read a kubeconfig. Its API client, which that module imports, would
// be a quarter of the bundle.
const WITHOUT_API_CLIENT: Plugin = {
  name: 'without-api-client',
  setup(bundler) {
    bundler.onResolve({ filter: /^(node-fetch|\.\/gen\/index\.js)$/ }, ({ path, importer }) =>
      /client-node.dist.config\.js$/.test(importer) ? { path, namespace: 'left-out' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'left-out' }, () => ({ contents: 'module.exports = {};' }));
  },
};

// jschardet also guesses the language of each text, with models that take 50 MiB. We use only the encoding.
const WITHOUT_LANGUAGE_GUESS: Plugin = {
  name: 'without-language-guess',
  setup(bundler) {
    bundler.onLoad({ filter: /jschardet.build.pipeline.language\.js$/ }, () => ({
      contents: 'export const fillLanguages = (bytes, results) => results;',
    }));
  },
};

// The autoscaler shares flags with the controller, whose modules import the AWS SDK for other exports.
const WITHOUT_UNUSED_MODULES: Plugin = {
  name: 'without-unused-modules',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      sideEffects: false,
    }));
  },
};

// The controller never loads the other bundles, and an image can leave them out.
const BUNDLES = [
  { in: 'src/main.ts', out: 'outrigger', plugins: [] },
  { in: 'src/cli/autoscaler.ts', out: 'autoscaler', plugins: [WITHOUT_UNUSED_MODULES] },
  { in: 'sandbox/main.ts', out: 'sandbox', plugins: [] },
];

const OPTIONS = {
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
} satisfies BuildOptions;

const results = await Promise.all(
  BUNDLES.map(({ plugins, ...entry }) =>
    build({
      ...OPTIONS,
      entryPoints: [entry],
      plugins: [WITHOUT_API_CLIENT, WITHOUT_LANGUAGE_GUESS, ...plugins],
    }),
  ),
);

await mkdir('dist', { recursive: true });
for (const { path, contents } of results.flatMap(({ outputFiles }) => outputFiles)) {
  // Renamed into place, so that a command starting meanwhile never reads half a bundle.
  const partial = `${path}.${process.pid}`;
  await writeFile(partial, contents, { mode: 0o755 });
  await rename(partial, path);
}
