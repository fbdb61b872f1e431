import type { Context } from '../../base/context.ts';
import { groupBy, without } from '../../base/lists.ts';
import type { Apis } from '../calls/apis.ts';
import { isCloudError } from '../calls/cloud-error.ts';
import { filter } from '../compute/ec2.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { FRESH } from '../inventory/list-cache.ts';

const NO_SUCH = 'outrigger-rights-check';

type Subject = Apis & Inventory;

/**
 * A call that needs each right to read: where there is one, a read that the controllers need anyway. Writes
 * are not tried: ELB and LBU have no dry run, and FCU ignores parameters that it does not know, so a trial
 * could be carried out.
 */
const PROBES = {
  'ec2:DescribeInstances': (ctx, { ec2 }) =>
    ec2.call(ctx, 'DescribeInstances', { Filters: filter('instance-id', ['i-00000000']) }),
  'ec2:DescribeSecurityGroups': (ctx, { groups }) => groups.listing.read(ctx, FRESH),
  'ec2:DescribeSubnets': (ctx, { subnets }) => subnets.read(ctx, FRESH),
  'ec2:DescribeRouteTables': (ctx, { routeTables }) => routeTables.read(ctx, FRESH),
  'elasticloadbalancing:DescribeLoadBalancers': (ctx, { balancers }) => balancers.listing.read(ctx, FRESH),
  'elasticloadbalancing:DescribeTargetGroups': (ctx, { network }) =>
    Promise.all([network?.listing.read(ctx, FRESH), network?.targetGroups.read(ctx, FRESH)]),
  'elasticloadbalancing:DescribeTags': (ctx, { elb }) =>
    elb(ctx, 'DescribeTags', { LoadBalancerNames: [NO_SUCH] }),
  'elasticloadbalancing:DescribeLoadBalancerAttributes': (ctx, { elb }) =>
    elb(ctx, 'DescribeLoadBalancerAttributes', { LoadBalancerName: NO_SUCH }),
} as const satisfies Record<string, (ctx: Context, subject: Subject) => Promise<unknown>>;

export type ReadRight = keyof typeof PROBES;

export const READ_RIGHTS = Object.keys(PROBES) as readonly ReadRight[];

/** Listing the balancers reads their tags too, if there are any. */
const LAST: ReadRight = 'elasticloadbalancing:DescribeTags';

export interface Doubts {
  readonly aboutKeys: boolean;
  about(right: ReadRight): boolean;
}

/**
 * Tries the rights that are still in doubt when their turn comes. The caller notes the outcome. While the keys
 * are in doubt too, each API's first call goes alone, so that bad keys are shown to it once.
 */
export async function probe(
  ctx: Context,
  subject: Subject,
  rights: readonly ReadRight[],
  doubts: Doubts,
): Promise<void> {
  const attempt = async (right: ReadRight): Promise<unknown> =>
    doubts.about(right) ? PROBES[right](ctx, subject).catch((error: unknown) => error) : undefined;
  const probeApi = async (ofApi: readonly ReadRight[]): Promise<void> => {
    const alone = doubts.aboutKeys ? ofApi.slice(0, 1) : [];
    const rest = without(ofApi, alone);
    for (const round of [alone, without(rest, [LAST]), rest.filter((right) => right === LAST)]) {
      const outcomes = await Promise.all(round.map(attempt));
      if (outcomes.some((outcome) => isCloudError(outcome, 'unauthenticated', 'unavailable'))) return;
    }
  };
  await Promise.all([...groupBy(rights, (right) => right.split(':')[0]).values()].map(probeApi));
}
