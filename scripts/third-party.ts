// What the bundles are built from. The package has no dependencies to install, so these two files say it.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { sortBy, unique } from '../src/base/lists.ts';

const PACKAGE_DIRECTORY = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const LICENCE_FILE = /^(licen[cs]e|notice|copying)/i;

export interface BundledPackage {
  readonly name: string;
  readonly version: string;
  readonly license?: string;
  readonly directory: string;
}

/** The packages that have code in an output file. */
export function bundledPackages(metafiles: readonly Metafile[]): BundledPackage[] {
  const inputs = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap((output) => Object.entries(output.inputs));
  const directories = inputs.flatMap(([path, { bytesInOutput }]) =>
    bytesInOutput > 0 ? (PACKAGE_DIRECTORY.exec(path) ?? []) : [],
  );
  const packages = unique(directories).map((directory) => {
    const { name, version, license } = JSON.parse(
      readFileSync(join(directory, 'package.json'), 'utf8'),
    ) as BundledPackage;
    return { name, version, license, directory };
  });
  return sortBy(unique(packages, purlOf), (each) => [purlOf(each)]);
}

export function licenceTexts(packages: readonly BundledPackage[]): string {
  const sections = packages.map(({ name, version, license = 'see below', directory }) => {
    const files = readdirSync(directory).filter((file) => LICENCE_FILE.test(file));
    const texts = files.map((file) => readFileSync(join(directory, file), 'utf8').trim());
    if (texts.length === 0 && license !== manifest.license)
      throw new Error(`${name} has no licence file to ship.`);
    if (texts.length === 0) texts.push('The text of this licence is in the file LICENSE.');
    return [`${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  return `${sections.join(`\n\n${'='.repeat(80)}\n\n`)}\n`;
}

/** In CycloneDX's format. It has no time or serial number, so that a build can be repeated byte for byte. */
export function billOfMaterials(packages: readonly BundledPackage[]): string {
  const componentOf = (type: string, each: Omit<BundledPackage, 'directory'>): object => ({
    type,
    name: each.name,
    version: each.version,
    purl: purlOf(each),
    licenses: each.license && [{ expression: each.license }],
  });
  const document = {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component: componentOf('application', manifest) },
    components: packages.map((each) => componentOf('library', each)),
  };
  return `${JSON.stringify(document, undefined, 2)}\n`;
}

function purlOf({ name, version }: Pick<BundledPackage, 'name' | 'version'>): string {
  return `pkg:npm/${name.replace('@', '%40')}@${version}`;
}
