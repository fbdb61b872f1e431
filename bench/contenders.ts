import type { Program } from '../sandbox/processes/program.ts';
import { startPeer } from '../test/support/peer.ts';
import { Outrigger } from './outrigger.ts';
import type { Stage } from './stage.ts';

export interface Contender {
  readonly name: string;
  /** Resolves once its controllers are at work. */
  start(stage: Stage): Promise<Program>;
}

export const OUTRIGGER: Contender = { name: 'Outrigger', start: (stage) => Outrigger.start(stage) };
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

function peer(name: string, ...args: string[]): Contender {
  return {
    name,
    start: ({ controlPlane, site }) => startPeer({ controlPlane, ...site }, { args: ['-v=0', ...args] }),
  };
}
