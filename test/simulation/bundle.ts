import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { afterTest } from '../support/teardown.ts';

let bundles = 0;

/**
 * What `product.ts` exports, compiled as for a release, which runs faster than under the tests' loader.
 * `sources` replace files, by their paths.
 */
export async function bundledProduct(sources = new Map()) {
  const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  // Inside the checkout, where its imports resolve.
  const outfile = pathOf(`../../node_modules/.cache/product-${process.pid}-${bundles++}.mjs`);
  afterTest(() => rmSync(outfile, { force: true }));
  const replace = (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
      sources.has(path) ? { contents: sources.get(path), loader: 'ts' } : undefined,
    );
  await build({
    entryPoints: [pathOf('./product.ts')],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    logLevel: 'error',
    plugins: [{ name: 'replace', setup: replace }],
  });
  return import(outfile);
}
