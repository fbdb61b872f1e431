// The instance types that each cloud sells.
import type { DialectName } from '../dialects.ts';
import type { Architecture } from '../state.ts';

export interface InstanceType {
  id: string;
  vcpus: number;
  memoryGiB: number;
  architecture: Architecture;
}

const SIZES: [id: string, vcpus: number, memoryGiB: number, Architecture][] = [
  ['c5.large', 2, 4, 'x86_64'],
  ['m5.large', 2, 8, 'x86_64'],
  ['m5.xlarge', 4, 16, 'x86_64'],
  ['m5.2xlarge', 8, 32, 'x86_64'],
  ['m6g.large', 2, 8, 'arm64'],
  ['m6i.large', 2, 8, 'x86_64'],
  ['t3.medium', 2, 4, 'x86_64'],
];

export const AWS_TYPES = new Map<string, InstanceType>(
  SIZES.map(([id, vcpus, memoryGiB, architecture]) => [id, { id, vcpus, memoryGiB, architecture }]),
);

const TINA = /^tinav[1-7]\.c[1-9]\d*r[1-9]\d*(p[1-3])?$/;

/** Its `id` is the name as it reads back. Outscale takes AWS's names too, but has no ARM machines. */
export function findType(
  dialect: DialectName,
  name: string,
): Pick<InstanceType, 'id' | 'architecture'> | undefined {
  const known = AWS_TYPES.get(name);
  if (dialect === 'aws' || known?.architecture === 'x86_64') return known;
  const match = TINA.exec(name);
  return match ? { id: match[1] ? name : `${name}p2`, architecture: 'x86_64' } : undefined;
}
