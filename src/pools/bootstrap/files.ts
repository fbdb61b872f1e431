// The files that a Verified instance is given.
import { formatTaint, nodeLabelsOf, userDataOf } from '../api/template.ts';
import type { Launch, Machine } from '../api/types.ts';

export const USER_DATA_FILE = 'userData';
export const KUBEADM_FILE = 'kubeadm-join.yaml';
const ENVIRONMENT_FILE = 'machine.env';
export const OWN_FILES = [USER_DATA_FILE, KUBEADM_FILE, ENVIRONMENT_FILE];
/** What a plain tar header has room for. */
export const MAX_FILE_NAME_LENGTH = 99;

const BLOCK_BYTES = 512;

/** Every key of the Secret, and a description of the Machine that a script can source. */
export function filesFor(
  machine: Machine,
  { template }: Launch,
  entries: ReadonlyMap<string, Buffer>,
): Map<string, Buffer> {
  const labels = Object.entries(nodeLabelsOf(machine.spec.pool, template));
  const variables = {
    OUTRIGGER_POOL: machine.spec.pool,
    OUTRIGGER_MACHINE: machine.metadata.name,
    OUTRIGGER_PROVIDER_ID: machine.spec.providerID ?? '',
    OUTRIGGER_LABELS: labels.map((pair) => pair.join('=')).join(','),
    OUTRIGGER_TAINTS: (template.taints ?? []).map(formatTaint).join(','),
  };
  const lines = Object.entries(variables).map(([name, value]) => `${name}=${shellQuoted(value)}\n`);
  const { key } = userDataOf(template);
  return new Map([
    ...Array.from(entries, ([name, bytes]) => [name === key ? USER_DATA_FILE : name, bytes] as const),
    [ENVIRONMENT_FILE, Buffer.from(lines.join(''))],
  ]);
}

/** Made in memory, so that no secret touches the disk. */
export async function toTar(files: ReadonlyMap<string, Buffer>): Promise<Buffer> {
  const { Header } = await import('tar/header');
  const blocks = Array.from(files, ([path, bytes]) => {
    const entry = Buffer.alloc(BLOCK_BYTES * (1 + Math.ceil(bytes.length / BLOCK_BYTES)));
    new Header({
      path,
      type: 'File',
      mode: 0o600,
      uid: 0,
      gid: 0,
      size: bytes.length,
      mtime: new Date(0),
    }).encode(entry);
    bytes.copy(entry, BLOCK_BYTES);
    return entry;
  });
  return Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK_BYTES)]);
}

export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
