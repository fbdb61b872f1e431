// What the replies of all the APIs have in common.
import { CloudError } from '../calls/cloud-error.ts';
import { CLIENT_TOKEN_PREFIX } from '../model/machines.ts';
import type { BackendHealth, Instance, Rule } from '../model/resources.ts';
import { ALL_PROTOCOLS } from '../model/rules.ts';

/** EC2 allows 200 values in all the filters of one call. Outscale does not say. */
export const MAX_FILTER_VALUES = 150;

// The codes of the AWS-style APIs come first, then those of OAPI.
export const NO_SUCH_BALANCER = ['LoadBalancerNotFound', '5030'];
export const NOT_REGISTERED = ['InvalidInstance', '5063', '6003'];
export const MALFORMED_ID = ['InvalidID', 'InvalidInstanceID.Malformed', '4104', '4105'];

export const USUAL_ROOT_DEVICE = '/dev/sda1';

const PROTOCOL_NAMES: Readonly<Record<string, string>> = {
  '1': 'icmp',
  '6': 'tcp',
  '17': 'udp',
  '58': 'icmpv6',
};

/** The cloud sends an empty value for what a resource does not have. */
export function nonEmpty(text: string | undefined): string | undefined {
  return text === '' ? undefined : text;
}

/** One spelling for a rule's protocol and ports. */
export function trafficOf(wireProtocol = ALL_PROTOCOLS, from = -1, to = -1): Omit<Rule, 'source'> {
  const protocol = PROTOCOL_NAMES[wireProtocol] ?? wireProtocol.toLowerCase();
  const [fromPort, toPort] = protocol === ALL_PROTOCOLS ? [-1, -1] : [from, to];
  return { protocol, fromPort, toPort };
}

/** The backend protocol of a listener that names none. */
export function defaultBackendProtocol(protocol: string): string {
  return protocol.startsWith('HTTP') ? 'HTTP' : 'TCP';
}

/** A balancer in another network matters only because its name is taken. */
export function isInNetwork(balancer: { readonly vpcId?: string }, vpcId: string | undefined): boolean {
  return balancer.vpcId === undefined || balancer.vpcId === vpcId;
}

/** Reads every page or fails, so that a partial list is never taken for a whole one. */
export async function allPages<T>(
  readPage: (
    token: string | undefined,
  ) => Promise<readonly [items: readonly T[], nextToken: string | undefined]>,
): Promise<T[]> {
  const all: T[] = [];
  const seenTokens = new Set<string>();
  for (let token: string | undefined; ;) {
    const [items, nextToken] = await readPage(token);
    all.push(...items);
    if (!nextToken) return all;
    if (seenTokens.has(nextToken)) throw new Error('The cloud returned the same page twice.');
    seenTokens.add(nextToken);
    token = nextToken;
  }
}

/** The health of an instance behind a classic balancer or an LBU. The three APIs use the same words for it. */
export function toBackendHealth(state?: string, description = ''): BackendHealth {
  // OAPI's specification says InService, and its example UP.
  if (state === 'InService' || state === 'UP') return { isHealthy: true };
  const isPending = state === 'Unknown' || /still in progress|has not passed/.test(description);
  return { isHealthy: false, isPending, reason: description || state };
}

/** A reply that names no instance leaves it unclear whether one was launched. */
export function launched(instance: Instance | undefined): Instance {
  if (instance?.id && instance.zone) return instance;
  throw new CloudError('The reply to the launch names no instance and zone.', 'unavailable', 'BadReply');
}

/** Other launchers' tokens are of no use to us, and are not kept. */
export function launchOf(
  clientToken = '',
  time: Date | string = '',
): Pick<Instance, 'clientToken' | 'launchedAt'> {
  if (!clientToken.startsWith(CLIENT_TOKEN_PREFIX)) return {};
  return { clientToken, launchedAt: new Date(time).getTime() || undefined };
}
