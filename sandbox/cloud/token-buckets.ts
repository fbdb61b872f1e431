import type { Call } from './calls.ts';

export interface Bucket {
  /** Calls that name the same bucket share its tokens. */
  name: string;
  size: number;
  refillPerSecond: number;
}

/** The buckets that a call takes a token from. */
export type RateLimits = (call: Call) => Bucket[];

function bucket(name: string, size: number, refillPerSecond: number): Bucket {
  return { name, size, refillPerSecond };
}

function computeBucket({ action, params, write }: Call): Bucket {
  if (action === 'DescribeInstanceTopology') return bucket(action, 1, 1);
  if (action === 'CreateTags' || action === 'DeleteTags') return bucket(action, 100, 10);
  if (write) return bucket(action, 50, 5);
  const narrowed = Object.keys(params).some((name) => name !== 'Action' && name !== 'Version');
  const costly = action === 'DescribeInstances' || action === 'DescribeSecurityGroups';
  return costly && !narrowed ? bucket(`${action}, unfiltered`, 50, 10) : bucket(action, 100, 20);
}

function balancingBucket({ action, write }: Call): Bucket {
  if (!write) return bucket('balancer reads', 40, 10);
  if (/^(Register|Deregister)/.test(action)) return bucket('registration', 20, 4);
  if (/^CreateLoadBalancer$|Subnets$/.test(action)) return bucket('balancer placement', 10, 0.2);
  return bucket('balancer writes', 20, 3);
}

/** The figures that AWS publishes. Outscale publishes none. */
export const awsRateLimits: RateLimits = (call) => {
  if (call.service === 'compute') return [computeBucket(call)];
  if (call.service !== 'loadBalancing') return [];
  // The classic API and ELBv2 have separate buckets.
  return [bucket('balancer calls', 40, 10), balancingBucket(call)].map((each) => ({
    ...each,
    name: `${each.name}, ${call.params.Version ?? ''}`,
  }));
};

export class TokenBuckets {
  readonly #levels = new Map<string, { tokens: number; at: number }>();

  /** Takes a token from every bucket, or from none. */
  take(buckets: Bucket[]): boolean {
    const at = performance.now();
    const levels = buckets.map(({ name, size, refillPerSecond }) => {
      const last = this.#levels.get(name) ?? { tokens: size, at };
      return { name, tokens: Math.min(size, last.tokens + ((at - last.at) / 1000) * refillPerSecond) };
    });
    if (levels.some(({ tokens }) => tokens < 1)) return false;
    for (const { name, tokens } of levels) this.#levels.set(name, { tokens: tokens - 1, at });
    return true;
  }
}
