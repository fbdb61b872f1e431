// V8's defaults suit a busy server, and not a controller that mostly waits on a small control-plane machine.
// Unlike the heap's sizes, these flags are still read after the process has started.
import { setFlagsFromString } from 'node:v8';

/** From this many Nodes and Services together, a burst of work is limited by CPU and not by the cloud. */
const LARGE_CLUSTER = 150;
const MANY_BALANCERS = 150;

const alreadySet = new Set<string>();

/** Collects garbage early, and leaves the optimising compilers off: a short burst does not repay their memory. */
export function tuneForMemory(): void {
  for (const flag of [
    '--semi-space-growth-factor=1',
    '--heap-growing-percent=30',
    '--no-turbofan',
    '--no-maglev',
  ])
    setFlagsFromString(flag);
}

/** Switches the optimising compiler on once the cluster is large. */
export function tuneForSize(objects: number): void {
  if (objects >= LARGE_CLUSTER) setOnce('--turbofan');
}

/** Planning many load balancers makes much garbage. Collecting it less often costs up to 40 MiB. */
export function tuneForBalancers(count: number): void {
  if (count >= MANY_BALANCERS) setOnce('--semi-space-growth-factor=2');
}

function setOnce(flag: string): void {
  if (!alreadySet.has(flag)) setFlagsFromString(flag);
  alreadySet.add(flag);
}
