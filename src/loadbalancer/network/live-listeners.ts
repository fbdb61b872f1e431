import type { NetworkBalancer } from '../../cloud/model/network-balancers.ts';
import type { Observed } from '../observe/inputs.ts';
import type { LiveListener } from '../plan/context.ts';

/** An NLB's listeners, each with what its target group says. One whose target group is not ours is left out. */
export function nlbListeners(
  { listeners, targets, owned }: Observed,
  live: NetworkBalancer,
): LiveListener[] | undefined {
  const joined = listeners.get(live.arn)?.flatMap((listener) => {
    const group = owned.targetGroups.find(({ arn }) => arn === listener.targetGroupArn);
    return group ? { listener, group, backendIds: targets.get(group.arn) } : [];
  });
  if (joined?.some(({ backendIds }) => !backendIds)) return undefined;
  return joined?.map(({ listener: { port, protocol }, group, backendIds = [] }) => {
    const { healthCheck: check } = group;
    const probedPort = Number(check.port) || group.port;
    return {
      port,
      transports: protocol.replace('TLS', 'TCP').toLowerCase().split('_'),
      nodePort: group.port,
      probe: {
        port: probedPort,
        target: `${check.protocol}:${probedPort}${check.path ?? ''}`,
        healthyAfterMs: 1000 * check.intervalSeconds * check.healthyThreshold,
      },
      healthKey: group.arn,
      backendIds,
    };
  });
}
