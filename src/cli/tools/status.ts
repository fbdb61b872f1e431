import { sortBy, unique } from '../../base/lists.ts';
import { findRetained } from '../../loadbalancer/gc/unproven.ts';
import { observeAll } from '../../loadbalancer/tools/observe-all.ts';
import {
  findReplaced,
  needsAttention,
  shownContext,
  summarizeService,
} from '../../loadbalancer/tools/summary.ts';
import { summarizePool } from '../../pools/summary.ts';
import { boolean } from '../flags/types.ts';
import { viewCluster, viewPools } from './cluster-view.ts';
import { liveScope } from './live-scope.ts';
import { poolLines, statusLines } from './status-report.ts';
import { commandOf, CONTEXT_FLAG, EXIT, OUTPUT_FLAG, TOOL_GROUP } from './tool.ts';

export const STATUS_FLAGS = {
  wide: {
    group: TOOL_GROUP,
    type: boolean,
    default: 'false',
    help: 'Show whole addresses, however wide the table gets.',
  },
  ...CONTEXT_FLAG,
  ...OUTPUT_FLAG,
} as const;

export const status = commandOf({
  name: 'status',
  help: 'List every Service with its balancer and the health of its backends, and every node pool. Writes nothing.',
  exitCodes:
    '0 if all is well, 2 if a Service or a node pool is not ready or a Service has no healthy backend, 1 for an error.',
  flags: STATUS_FLAGS,
  async run(tool, own) {
    const view = await viewCluster(tool, { triesCapabilities: false });
    const { cloud } = view;
    const all = await observeAll(tool.ctx, liveScope(tool, view), { readsHealth: true });
    const services = sortBy(
      all.map((inputs) => summarizeService(shownContext(inputs))),
      ({ service }) => [service],
    );
    const retained = sortBy(
      unique(
        [...findRetained({ cloud, snapshot: cloud.inventory.snapshot() }), ...findReplaced(all)],
        ({ address }) => address,
      ),
      ({ service, name }) => [service, name],
    );
    const observer = await viewPools(tool, view);
    const pools =
      observer &&
      (await Promise.all(observer.scope.pools().map((pool) => summarizePool(tool.ctx, observer, pool))));
    const isInTrouble = services.some(needsAttention) || pools?.some(({ isReady }) => !isReady);
    const hasFailed = services.some(({ failedReads }) => failedReads.length > 0);
    return {
      exitCode: isInTrouble ? EXIT.found : hasFailed ? EXIT.failed : EXIT.clean,
      lines: [...poolLines(pools ?? []), ...statusLines(services, retained, own.wide)],
      json: { services, retained, pools },
    };
  },
});
