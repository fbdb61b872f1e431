import type { Context } from '../../base/context.ts';
import { messageOf, UserError } from '../../base/errors.ts';
import type { CloudConnection } from '../../cloud/connect.ts';
import type { Access } from '../../cloud/startup/access.ts';
import { missingForDummySelf } from '../../cloud/startup/self.ts';
import type { Notes } from './check-runner.ts';

/** The Date header counts in seconds, and the answer takes time. */
const NOTABLE_SKEW_MS = 30_000;
/** The strictest APIs refuse a signature that is this far off. */
const FATAL_SKEW_MS = 5 * 60_000;

export async function checkMetadata(
  notes: Notes,
  { profile, config, environment, metadata, nodeInstanceIds }: Access,
): Promise<void> {
  const missing = missingForDummySelf(profile, config, environment);
  if (missing.length === 0) {
    notes.ok('Not needed: the cloud config names the network and the cluster.');
    return;
  }
  if (nodeInstanceIds?.length) {
    notes.ok(
      "Not needed: the Nodes' instances give the network and the cluster. The controller does need it.",
    );
    return;
  }
  try {
    notes.ok(`This is instance ${await metadata.get('instance-id')}.`);
  } catch (error) {
    throw new UserError(
      `Cannot tell which instance this is: ${messageOf(error)}. Run on a Node with hostNetwork, or set ` +
        `${missing.join(' and ')} in the cloud config.`,
    );
  }
}

export function checkClock(notes: Notes, skews: ReadonlyMap<string, number>): void {
  const [worst] = [...skews].sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  if (!worst) {
    notes.skipped('No endpoint told the time.');
    return;
  }
  const [title, skewMs] = worst;
  const size = Math.abs(skewMs);
  if (size < NOTABLE_SKEW_MS) {
    notes.ok(`Within ${NOTABLE_SKEW_MS / 1000} s of the cloud's.`);
    return;
  }
  notes[size < FATAL_SKEW_MS ? 'warning' : 'error'](
    `This machine's clock is ${Math.round(size / 1000)} s ${skewMs > 0 ? 'ahead of' : 'behind'} that of ${title}, ` +
      `and from ${FATAL_SKEW_MS / 1000} s the cloud may refuse every call. Synchronise it, with chrony or systemd-timesyncd.`,
  );
}

/** Resolves to whether the cloud accepts the keys. If not, more calls could get the account locked. */
export async function checkKeys(
  ctx: Context,
  notes: Notes,
  access: Access,
  connection: CloudConnection,
): Promise<boolean> {
  await connection.checkRights(ctx);
  const refusing = connection.refusingApis();
  if (refusing.length === 0) notes.ok(`Taken from ${access.keys.origin}.`);
  else {
    notes.error(
      `${refusing.join(' and ')} refused the credentials from ${access.keys.origin}. Check the access key, the ` +
        "secret key, the signing region and this machine's clock.",
    );
  }
  return refusing.length === 0;
}
