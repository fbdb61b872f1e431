import type { DialectName } from '../sandbox/cloud/index.ts';
import type { Program } from '../sandbox/processes/program.ts';
import { launchGoController } from '../test/support/go-controller.ts';
import { OPTIONS } from './options.ts';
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

/** The cloud's own Go controller with each number of workers, if its path was given. */
export function peersOn(dialect: DialectName): ControllerUnderTest[] {
  const binary = OPTIONS.peers[dialect];
  if (!binary) return [];
  return OPTIONS.workers.map((workers) => {
    const tuning = [`--concurrent-service-syncs=${workers}`, '--kube-api-qps=200', '--kube-api-burst=400'];
    const args = ['-v=0', ...(workers === 'default' ? [] : tuning)];
    return {
      name: `cloud-provider-${dialect}, ${workers} workers`,
      start: ({ clusterInfo: { cloud }, controlPlane }) =>
        launchGoController(binary, { cloud, controlPlane }, { args }),
    };
  });
}
