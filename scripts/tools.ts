import type { CondaEnvironment } from '../sandbox/tools/conda.ts';

const PACKAGES = {
  grpcurl: ['grpcurl', '1.9.3'],
  helm: ['kubernetes-helm', '4.2.0'],
  // The release line of the Dockerfile.
  node: ['nodejs', '26.10.0'],
  talosctl: ['talosctl', '1.12.6'],
} as const;

/** A program from conda-forge that the chart, the image, the autoscaler or an example is rendered or tested with. */
export type Tool = keyof typeof PACKAGES;

export function environmentOf(tool: Tool): CondaEnvironment {
  const [name, version] = PACKAGES[tool];
  return { name: `${name}-${version}`, packages: [`${name}=${version}`], programs: [tool] };
}
