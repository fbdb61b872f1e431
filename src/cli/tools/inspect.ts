import { messageOf, UserError } from '../../base/errors.ts';
import { formatList, unique } from '../../base/lists.ts';
import { nearest } from '../../base/nearest.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { ENDPOINT_SLICES, keyOf, type Service } from '../../kube/objects.ts';
import { listAll } from '../../kube/watch-cache.ts';
import type { ClusterFacts } from '../../loadbalancer/tools/inspect/path.ts';
import { inspectService } from '../../loadbalancer/tools/inspect/walk.ts';
import { whyNotServed } from '../../loadbalancer/tools/not-served.ts';
import { observeAll } from '../../loadbalancer/tools/observe-all.ts';
import { objectName } from '../flags/types.ts';
import { viewCluster } from './cluster-view.ts';
import { inspectLines } from './inspect-report.ts';
import { liveScope } from './live-scope.ts';
import { commandOf, CONTEXT_FLAG, EXIT, OUTPUT_FLAG, TOOL_GROUP, type ToolContext } from './tool.ts';

const OPERAND = 'NAMESPACE/NAME';
const PAGE_SIZE = 500;

export const INSPECT_FLAGS = {
  namespace: {
    group: TOOL_GROUP,
    short: 'n',
    type: objectName,
    default: 'default',
    help: 'The namespace of a Service that is given by its name alone.',
  },
  ...CONTEXT_FLAG,
  ...OUTPUT_FLAG,
} as const;

export const inspect = commandOf({
  name: 'inspect',
  operand: OPERAND,
  help: "Walk the path from a Service's address to its pods, and mark the first broken link. Writes nothing.",
  exitCodes: '0 if no link is broken, 2 if one is, 1 for an error.',
  flags: INSPECT_FLAGS,
  async run(tool, own, operand) {
    const key = keyIn(operand, own.namespace, own.given.has('namespace'));
    const view = await viewCluster(tool, { triesCapabilities: false });
    const service = serviceNamed(key, view.services);
    const [[inputs], { failure, ...facts }] = await Promise.all([
      observeAll(tool.ctx, liveScope(tool, view), { only: service, readsHealth: true }),
      readSlices(tool, view.client, service),
    ]);
    if (!inputs)
      throw new UserError(
        `The controller does not serve ${key}. ${whyNotServed(service, view.cloud.profile)}`,
      );

    const walked = inspectService(inputs, { ...facts, nodes: view.nodes });
    const inspection = { ...walked, failedReads: [...walked.failedReads, ...(failure ? [failure] : [])] };
    const exitCode = inspection.firstBroken
      ? EXIT.found
      : inspection.failedReads.length > 0
        ? EXIT.failed
        : EXIT.clean;
    return {
      exitCode,
      lines: inspectLines(inspection),
      json: { healthy: exitCode === EXIT.clean, ...inspection },
    };
  },
});

function keyIn(operand: string | undefined, namespace: string, isNamespaceGiven: boolean): string {
  if (operand === undefined)
    throw new UserError(`Name a Service: outrigger inspect ${OPERAND}. outrigger status lists them.`);
  const [, named = namespace, name] = /^(?:([\w.-]+)\/)?([\w.-]+)$/.exec(operand) ?? [];
  // As for a flag, what follows "=" may be a secret.
  if (!name)
    throw new UserError(
      `${JSON.stringify(operand.replace(/=.*/s, '=...'))} names no Service: write ${OPERAND}.`,
    );
  if (isNamespaceGiven && named !== namespace)
    throw new UserError(`${operand} is not in the namespace ${namespace}: leave out --namespace.`);
  return `${named}/${name}`;
}

function serviceNamed(key: string, services: readonly Service[]): Service {
  const found = services.find((service) => keyOf(service) === key);
  if (found) return found;
  const balanced = services.filter(({ spec }) => spec.type === 'LoadBalancer');
  const name = nearest(
    key.replace(/.*\//, ''),
    balanced.map(({ metadata }) => metadata.name),
  );
  const meant = unique(balanced.filter(({ metadata }) => metadata.name === name).map(keyOf)).sort();
  const remedy =
    meant.length > 0 ? `Did you mean ${formatList(meant)}?` : 'outrigger status lists those with a balancer.';
  throw new UserError(`There is no Service ${key}. ${remedy}`);
}

/** The Go controllers' roles do not allow this, so a denial is no failure. */
async function readSlices(
  { ctx }: ToolContext,
  client: KubeClient,
  service: Service,
): Promise<Omit<ClusterFacts, 'nodes'> & { failure?: string }> {
  try {
    const { namespace } = service.metadata;
    const { objects } = await listAll(ctx, client, ENDPOINT_SLICES, { namespace, pageSize: PAGE_SIZE });
    return { slices: objects.filter(({ serviceKey }) => serviceKey === keyOf(service)) };
  } catch (error) {
    if (!hasStatus(error, 403)) return { failure: messageOf(error) };
    return {
      slicesRemedy: `To see them, grant ${client.identity} "list" on "endpointslices".`,
    };
  }
}
