import type { Context } from '../../base/context.ts';
import { UserError } from '../../base/errors.ts';
import { formatList, unique, without } from '../../base/lists.ts';
import { connectToRegion, type RegionConnection } from '../../cloud/connect-region.ts';
import type { Setting } from '../../cloud/environment/environment.ts';
import { Cluster } from '../../cloud/identity/cluster.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import { pause } from '../../kube/abort.ts';
import type { Findings } from '../../loadbalancer/gc/orphan-search.ts';
import { RegionSearch } from '../../loadbalancer/gc/region-search.ts';
import { wasLaunchedForMachine } from '../../pools/strays.ts';
import { cloudOptionsOf } from '../controllers/cloud-options.ts';
import { boolean, duration, optionalText } from '../flags/types.ts';
import { counted, type Line } from '../output/terminal.ts';
import {
  evidenceLines,
  findingsJson,
  orphanJson,
  reportDeletions,
  retainedLines,
  type Leftover,
  type Listing,
} from './orphan-report.ts';
import { describeInstance, terminateAll } from './stray-instances.ts';
import { commandOf, EXIT, OUTPUT_FLAG, TOOL_GROUP, type ToolContext } from './tool.ts';

const RUNNING_STATES = ['pending', 'running'];
const SWITCH = { group: TOOL_GROUP, type: boolean, default: 'false' } as const;

export const TEARDOWN_FLAGS = {
  'cluster-id': {
    group: TOOL_GROUP,
    type: optionalText('ID'),
    default: '',
    help: 'The ID in the cluster tag. Needed unless the cloud config or a variable gives it.',
  },
  region: {
    group: TOOL_GROUP,
    type: optionalText('REGION'),
    default: '',
    help: 'The region of the cluster. Needed unless the cloud config or a variable gives it.',
  },
  yes: { ...SWITCH, short: 'y', help: 'Delete what is listed. Each is checked again first.' },
  'include-retained': {
    ...SWITCH,
    help: 'Take retained balancers too, with their groups and target groups.',
  },
  'terminate-workers': {
    ...SWITCH,
    help: 'With --yes, go on if the only instances that still run are those of node pools.',
  },
  force: { ...SWITCH, help: 'With --yes, go on although instances of the cluster still run.' },
  wait: {
    group: TOOL_GROUP,
    type: duration,
    default: '2m',
    help: 'With --yes, how long to wait for a deleted balancer to let go of its groups.',
  },
  ...OUTPUT_FLAG,
} as const;

/** What the reads so far show. */
interface Look {
  readonly instances: readonly Instance[];
  readonly workers: readonly Leftover[];
  readonly search: RegionSearch;
  readonly ofServices: Findings;
}

export const teardown = commandOf({
  name: 'teardown',
  help: 'List, and with --yes delete, the balancers, groups, rules and node pool instances that a dead cluster left behind.',
  exitCodes:
    '0 if nothing is left to delete, 2 if something is, 1 for an error, a refusal or a deletion that failed.',
  flags: TEARDOWN_FLAGS,
  async run(tool, own) {
    const { ctx, terminal, log } = tool;
    const connection = await connect(tool, own['cluster-id'], own.region);
    const { cluster, region } = connection;
    terminal.progress('Reading instances, load balancers and security groups');
    const look = async (earlier: readonly Instance[] = []): Promise<Look> => {
      const instances = unique([...(await readOwnInstances(ctx, connection)), ...earlier], ({ id }) => id);
      const search = new RegionSearch(connection.networks, instances, own['include-retained']);
      return {
        instances,
        workers: poolInstancesIn(cluster, instances),
        search,
        ofServices: await search.find(ctx),
      };
    };
    let seen = await look();
    if (own.yes && seen.ofServices.orphans.length === 0) {
      // One read does not prove that nothing is left.
      await pause(tool.flags['cloud-read-lag'], ctx.signal);
      seen = await look(seen.instances);
    }
    const { instances, workers, search, ofServices } = seen;
    const running = runningIds(instances);
    const found = [...workers, ...ofServices.orphans];
    const findings = { ...ofServices, orphans: found };
    const subject = `cluster ${cluster.id} in ${region}`;
    const json = { clusterId: cluster.id, region, runningInstances: running, ...findingsJson(findings) };
    const listing = listingLines(findings, subject);
    if (running.length > 0 && (!own.yes || own.force || found.length === 0))
      tool.warnings.push(`${stillRuns(connection, running)}, so what is listed may be in use.`);
    if (found.length === 0) return { exitCode: EXIT.clean, lines: listing, json };
    if (!own.yes)
      return { exitCode: EXIT.found, lines: [...listing, ['Nothing was deleted: add --yes.']], json };

    await (own.output === 'json' ? terminal.printToStderr(listing) : terminal.print(listing));
    const isInTheWay = (instance: Instance): boolean =>
      !own['terminate-workers'] || !wasLaunchedForMachine(cluster, instance);
    if (!own.force) await refuseIfRunning(tool, connection, instances, isInTheWay);
    const readWorkers = async (): Promise<Leftover[]> =>
      poolInstancesIn(cluster, await readOwnInstances(ctx, connection));
    const deletions = [
      terminateAll(
        workers,
        async () => (await readWorkers()).map(({ id }) => id),
        (id) => connection.terminate(ctx, id),
      ),
      search.delete(ctx, ofServices.orphans, own.wait, log),
    ];
    const result = await reportDeletions(terminal, deletions, found.length);

    // The first read may have missed something, or a controller that still runs may have made it again.
    terminal.progress('Reading what is left');
    const left = [
      ...(await search.find(ctx)).orphans,
      ...without(await readWorkers(), workers, ({ id }) => id),
    ];
    const again = `${counted(left.length, 'resource')} left: ${formatList(left.map(({ title }) => title))}. Run teardown again.`;
    return {
      exitCode: result.exitCode === EXIT.clean && left.length > 0 ? EXIT.found : result.exitCode,
      lines: [...result.lines, ...(left.length > 0 ? [[again]] : [])],
      json: { ...json, ...result.json, left: left.map(orphanJson) },
    };
  },
});

function connect(
  tool: ToolContext,
  id: string | undefined,
  region: string | undefined,
): Promise<RegionConnection> {
  const { ctx, flags, terminal } = tool;
  // Going on without it would act under another identity.
  if (flags['credentials-secret']) {
    throw new UserError(
      'teardown calls no API server, so it cannot read --credentials-secret. Remove the flag, and give the keys in variables or a profile.',
    );
  }
  const given = (value: string | undefined, origin: string): Setting | undefined =>
    value === undefined ? undefined : { value, origin };
  terminal.progress('Finding the networks');
  return connectToRegion(ctx, cloudOptionsOf(ctx, flags, { ...tool, client: undefined }), {
    id: given(id, '--cluster-id'),
    region: given(region, '--region'),
  });
}

/** An instance of a node pool may have only its client token to show. */
async function readOwnInstances(ctx: Context, connection: RegionConnection): Promise<Instance[]> {
  const { cluster } = connection;
  return (await connection.readInstances(ctx)).filter(
    (instance) => cluster.owns(instance.tags) || cluster.hasLaunched(instance),
  );
}

function poolInstancesIn(cluster: Cluster, instances: readonly Instance[]): Leftover[] {
  return instances
    .filter((instance) => wasLaunchedForMachine(cluster, instance))
    .map((instance) => describeInstance(instance));
}

function runningIds(instances: readonly Instance[]): string[] {
  return instances.filter(({ state }) => RUNNING_STATES.includes(state)).map(({ id }) => id);
}

function stillRuns({ cluster }: RegionConnection, running: readonly string[]): string {
  return `Cluster ${cluster.id} still runs on ${formatList(running)}`;
}

/** One read does not prove that no instance runs. */
async function refuseIfRunning(
  { ctx, flags, terminal }: ToolContext,
  connection: RegionConnection,
  seen: readonly Instance[],
  isInTheWay: (instance: Instance) => boolean,
): Promise<void> {
  let instances = seen.filter(isInTheWay);
  if (runningIds(instances).length === 0) {
    terminal.progress('Making sure that no instance runs');
    await pause(flags['cloud-read-lag'], ctx.signal);
    instances = (await readOwnInstances(ctx, connection)).filter(isInTheWay);
  }
  const running = runningIds(instances);
  if (running.length === 0) return;
  const areWorkers =
    runningIds(instances.filter((each) => !wasLaunchedForMachine(connection.cluster, each))).length === 0;
  const remedy = areWorkers
    ? 'These are instances of node pools. If the control plane is gone, add --terminate-workers.'
    : 'Check the cluster ID, and terminate or stop the instances first. To delete all the same, add --force.';
  throw new UserError(`${stillRuns(connection, running)}, so nothing was deleted. ${remedy}`);
}

function listingLines(findings: Listing, subject: string): Line[] {
  const { orphans, unproven, retained } = findings;
  const verdict: Line =
    orphans.length > 0
      ? [
          ['bold', `${counted(orphans.length, 'resource')} of ${subject} to delete.`],
          ' Every Service counts as gone.',
        ]
      : [['green', `Nothing of ${subject} to delete.`]];
  const caveat =
    `${unproven.length} unproven: teardown never touches these. They may be another cluster's, or in use: ` +
    'check them before you delete them by hand.';
  return [
    ...evidenceLines(findings),
    ...retainedLines('Retained on purpose, and deleted only with --include-retained:', retained),
    verdict,
    ...(unproven.length > 0 ? [[caveat]] : []),
  ];
}
