// V8's defaults suit a busy server, and not a controller that mostly waits on a small control-plane machine.
// Unlike the heap's sizes, these flags are still read after the process has started.
import { setFlagsFromString } from 'node:v8';

/** From this many Nodes and Services together, a burst of work is limited by CPU and not by the cloud. */
const LARGE_CLUSTER = 150;

let isTunedForSpeed = false;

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
  if (isTunedForSpeed || objects < LARGE_CLUSTER) return;
  isTunedForSpeed = true;
  setFlagsFromString('--turbofan');
}
