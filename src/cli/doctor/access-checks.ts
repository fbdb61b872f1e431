import type { Context } from '../../base/context.ts';
import { messageOf, UserError } from '../../base/errors.ts';
import { without } from '../../base/lists.ts';
import type { CloudConnection } from '../../cloud/connect.ts';
import type { ApiService } from '../../cloud/profiles/profile.ts';
import type { Access } from '../../cloud/startup/access.ts';
import { reach } from '../../cloud/startup/reach.ts';
import { missingForDummySelf } from '../../cloud/startup/self.ts';
import type { Notes } from './check-runner.ts';

const API_SERVICES: readonly ApiService[] = ['compute', 'loadBalancing', 'networkLoadBalancing', 'oapi'];
/** The Date header counts in seconds, and the answer takes time. */
const NOTABLE_SKEW_MS = 30_000;
/** The strictest APIs refuse a signature that is this far off. */
const FATAL_SKEW_MS = 5 * 60_000;

export async function checkMetadata(
  notes: Notes,
  { profile, config, environment, metadata }: Access,
): Promise<void> {
  const missing = missingForDummySelf(profile, config, environment);
  if (missing.length === 0) {
    notes.ok('Not needed: the cloud config names the network and the cluster.');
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

/** Resolves to how far our clock is ahead of each endpoint that tells the time. */
export async function checkEndpoints(notes: Notes, access: Access): Promise<Map<string, number>> {
  const skews = new Map<string, number>();
  const knock = async (service: ApiService): Promise<() => void> => {
    const title = access.profile.endpoints.services[service]?.title;
    if (title === undefined) return () => undefined;
    // Only chosen addresses and changes of groups go through OAPI.
    const complain = service === 'oapi' ? notes.warning : notes.error;
    try {
      const where = access.describeEndpoint(service);
      const { status, skewMs } = await reach(access, service);
      if (skewMs !== undefined) skews.set(title, skewMs);
      if (status !== 407 && status < 500) return () => notes.ok(`${title} answers at ${where}.`);
      throw new Error(`HTTP ${status}`);
    } catch (error) {
      if (error instanceof UserError) return () => complain(error.message);
      return () =>
        complain(
          `${title} cannot be reached at ${access.describeEndpoint(service)}: ${messageOf(error)}. Check the URL, ` +
            'the proxy variables, the trusted authorities and the network path.',
        );
    }
  };
  for (const tell of await Promise.all(API_SERVICES.map(knock))) tell();
  return skews;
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

/** Resolves to whether the cloud takes the keys. If it does not, more calls would only bring a lockout nearer. */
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

/** Comes last, when every read that the Nodes and Services need has been made. */
export function checkCloudRights(notes: Notes, connection: CloudConnection, probed: readonly string[]): void {
  const { policyName } = connection.info.profile.calls;
  const missing = connection.missingRights();
  // Any other that matters has failed a check of its own.
  const others = without(missing, probed);
  const needed = without(missing, others);
  const remedy = `in the controller's ${policyName}. config/policies holds one that is complete.`;
  if (needed.length > 0) notes.error(`Allow ${needed.join(', ')} ${remedy}`);
  if (others.length > 0) notes.warning(`Allow ${others.join(', ')} ${remedy}`);
  if (missing.length === 0) notes.ok('No read was denied.');
  notes.skipped(
    `Writes cannot be tried without making them: compare the ${policyName} with config/policies.`,
  );
}
