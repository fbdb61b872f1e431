// What the simulation runs. It takes this module as an argument, so that a sabotaged build can stand in.
export { CONTROLLERS } from '../../src/cli/controllers/table.ts';
export { parseFlags, withDefaults } from '../../src/cli/flags/parser.ts';
export { FLAGS } from '../../src/cli/flags/flags.ts';
export { ApiInvoker } from '../../src/cloud/calls/api-invoker.ts';
export { PROFILES } from '../../src/cloud/profile.ts';
export { connectToCloud } from '../../src/cloud/connect.ts';
export { KubeClient } from '../../src/kube/client.ts';
export { findConnection } from '../../src/kube/connection.ts';
export { NODES, SERVICES } from '../../src/kube/objects.ts';
export { Store } from '../../src/kube/store.ts';
export { createMetrics } from '../../src/metrics/metrics.ts';
export { OrphanSearch } from '../../src/loadbalancer/gc/orphan-search.ts';
export { readNodeSet } from '../../src/loadbalancer/observe/node-set.ts';
export { describeChange } from '../../src/loadbalancer/steps/describe.ts';
export { previewServices } from '../../src/loadbalancer/tools/preview.ts';
export { isCloudAction } from '../../src/loadbalancer/steps/steps.ts';
export { balancerOptionsOf } from '../../src/cli/controllers/options.ts';
