import type { Context } from '../../base/context.ts';
import { groupBy } from '../../base/lists.ts';
import type { Apis } from '../calls/apis.ts';
import { isCloudError } from '../calls/cloud-error.ts';
import { filter } from '../compute/ec2.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { FRESH } from '../inventory/listing.ts';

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

/**
 * Tries the rights that are still in doubt when their turn comes. The caller notes the outcome. Each API's
 * first call goes alone, so that bad keys are shown to it once.
 */
export async function probe(
  ctx: Context,
  subject: Subject,
  rights: readonly ReadRight[],
  isInDoubt: (right: ReadRight) => boolean,
): Promise<void> {
  const attempt = async (right: ReadRight): Promise<unknown> =>
    isInDoubt(right) ? PROBES[right](ctx, subject).catch((error: unknown) => error) : undefined;
  const probeApi = async ([first, ...rest]: readonly ReadRight[]): Promise<void> => {
    if (!first || isCloudError(await attempt(first), 'unauthenticated', 'unavailable')) return;
    await Promise.all(rest.map(attempt));
  };
  await Promise.all([...groupBy(rights, (right) => right.split(':')[0]).values()].map(probeApi));
}
