import type { Program } from '../sandbox/processes/program.ts';
import { startPeer } from '../test/support/peer.ts';
import { Outrigger } from './outrigger.ts';
import type { Testbed } from './testbed.ts';

export interface ControllerUnderTest {
  readonly name: string;
  /** Resolves once its controllers have started. */
  start(testbed: Testbed): Promise<Program>;
}

export const OUTRIGGER: ControllerUnderTest = {
  name: 'Outrigger',
  start: (testbed) => Outrigger.start(testbed),
};
export const DEFAULT_PEER = peer('Go, defaults');
export const TUNED_PEER = peer(
  'Go, tuned',
  '--concurrent-service-syncs=10',
  '--kube-api-qps=200',
  '--kube-api-burst=400',
);
/** With as many workers as Outrigger has by default. */
export const WIDE_PEER = peer(
  'Go, 64 workers',
  '--concurrent-service-syncs=64',
  '--kube-api-qps=200',
  '--kube-api-burst=400',
);

function peer(name: string, ...args: string[]): ControllerUnderTest {
  return {
    name,
    start: ({ controlPlane, clusterInfo }) =>
      startPeer({ controlPlane, ...clusterInfo }, { args: ['-v=0', ...args] }),
  };
}
