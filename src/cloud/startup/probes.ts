import type { Context } from '../../base/context.ts';
import { groupBy } from '../../base/lists.ts';
import type { Apis } from '../calls/apis.ts';
import { isCloudError } from '../calls/cloud-error.ts';
import { filter } from '../compute/ec2.ts';

const NO_SUCH = 'outrigger-rights-check';

/**
 * The cheapest call that needs each right to read. Writes are not tried: ELB and LBU have no dry run, and
 * FCU ignores parameters that it does not know, so a trial could be carried out.
 */
const PROBES = {
  'ec2:DescribeInstances': (ctx, { ec2 }) =>
    ec2.call(ctx, 'DescribeInstances', { Filters: filter('instance-id', ['i-00000000']) }),
  'ec2:DescribeSecurityGroups': (ctx, { ec2 }) =>
    ec2.call(ctx, 'DescribeSecurityGroups', { Filters: filter('group-name', [NO_SUCH]) }),
  'ec2:DescribeSubnets': (ctx, { ec2 }) =>
    ec2.call(ctx, 'DescribeSubnets', { Filters: filter('subnet-id', ['subnet-00000000']) }),
  'ec2:DescribeRouteTables': (ctx, { ec2 }) =>
    ec2.call(ctx, 'DescribeRouteTables', { Filters: filter('route-table-id', ['rtb-00000000']) }),
  'elasticloadbalancing:DescribeLoadBalancers': (ctx, { elb }) =>
    elb(ctx, 'DescribeLoadBalancers', { PageSize: 1 }),
  'elasticloadbalancing:DescribeTags': (ctx, { elb }) =>
    elb(ctx, 'DescribeTags', { LoadBalancerNames: [NO_SUCH] }),
  'elasticloadbalancing:DescribeLoadBalancerAttributes': (ctx, { elb }) =>
    elb(ctx, 'DescribeLoadBalancerAttributes', { LoadBalancerName: NO_SUCH }),
} as const satisfies Record<string, (ctx: Context, apis: Apis) => Promise<unknown>>;

export type ReadRight = keyof typeof PROBES;

export const READ_RIGHTS = Object.keys(PROBES) as readonly ReadRight[];

/** Makes the calls, whose outcome the caller notes. One API's go in turn, so bad keys are shown to it once. */
export async function probe(ctx: Context, apis: Apis, rights: readonly ReadRight[]): Promise<void> {
  const inTurn = async (ofOneApi: readonly ReadRight[]): Promise<void> => {
    for (const right of ofOneApi) {
      const outcome = await PROBES[right](ctx, apis).catch((error: unknown) => error);
      if (isCloudError(outcome, 'unauthenticated', 'unavailable')) return;
    }
  };
  await Promise.all([...groupBy(rights, (right) => right.split(':')[0]).values()].map(inTurn));
}
