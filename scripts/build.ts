import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { billOfMaterials, bundledPackages, licenceTexts } from './third-party.ts';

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

// The SDK describes thousands of shapes with array literals. Their computed keys keep the bundler from dropping
// the unused ones, which would take 800 KiB of code and more of heap.
const WITHOUT_UNUSED_SCHEMAS: Plugin = {
  name: 'without-unused-schemas',
  setup(bundler) {
    bundler.onLoad({ filter: /@aws-sdk.client-.*schemas_0\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replace(
        /^((?:export )?var \S+ = )(\[[^;]*\]);$/gm,
        '$1/* @__PURE__ */ (() => $2)();',
      ),
    }));
  },
};

// iconv-lite has tables for East Asian encodings, none of which we read.
const WITHOUT_MULTI_BYTE_TABLES: Plugin = {
  name: 'without-multi-byte-tables',
  setup(bundler) {
    bundler.onLoad({ filter: /iconv-lite.encodings.dbcs-data\.js$/ }, () => ({
      contents: 'module.exports = {};',
    }));
  },
};

const BUNDLES = [
  // What is imported on demand gets a file of its own, and costs no memory until then.
  { entryPoints: [{ in: 'src/main.ts', out: 'outrigger' }], splitting: true },
  ...(process.argv.includes('--without-sandbox')
    ? []
    : [{ entryPoints: [{ in: 'sandbox/main.ts', out: 'sandbox' }], splitting: false }]),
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
  metafile: true,
  plugins: [WITHOUT_API_CLIENT, WITHOUT_LANGUAGE_GUESS, WITHOUT_UNUSED_SCHEMAS, WITHOUT_MULTI_BYTE_TABLES],
} satisfies BuildOptions;

const results = await Promise.all(BUNDLES.map((bundle) => build({ ...OPTIONS, ...bundle })));
const files = results.flatMap(({ outputFiles }) => outputFiles);

await mkdir('dist', { recursive: true });
for (const { path, contents } of files) {
  // Renamed into place, so that a command starting meanwhile never reads half a file.
  const partial = `${path}.${process.pid}`;
  await writeFile(partial, contents, { mode: 0o755 });
  await rename(partial, path);
}
const packages = bundledPackages(results.map(({ metafile }) => metafile));
await writeFile('dist/THIRD-PARTY-LICENSES.txt', licenceTexts(packages));
await writeFile('dist/sbom.cdx.json', billOfMaterials(packages));

const current = new Set(files.map(({ path }) => basename(path)));
for (const name of await readdir('dist'))
  if (name.endsWith('.js') && !current.has(name)) await rm(join('dist', name), { force: true });
