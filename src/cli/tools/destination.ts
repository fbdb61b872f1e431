// Says which cluster and cloud a command is about to read, since a laptop has several of each within reach.
import { type CloudConnection, type ConnectOptions, connectWith } from '../../cloud/connect.ts';
import { DRIVERS } from '../../cloud/dispatch/catalogue.ts';
import type { Access } from '../../cloud/startup/access.ts';
import { configuredClusterId } from '../../cloud/startup/cluster-identity.ts';
import type { Connection } from '../../kube/connection.ts';
import { unique } from '../../base/lists.ts';
import type { ToolContext } from './tool.ts';

export function announceContext(tool: ToolContext, { context, server }: Connection): Promise<void> {
  return announce(tool, 'Context', `${context ?? 'none'}, at ${server.origin}`);
}

export function announceEndpoints(tool: ToolContext, access: Access): Promise<void> {
  const urls = DRIVERS.flatMap(({ api }) => (access.hasEndpoint(api) ? access.endpoint(api).url : []));
  return announce(
    tool,
    'Endpoints',
    `${unique(urls).join(', ')} (${access.profile.title}, ${access.region})`,
  );
}

/** An ID that no setting gives is in the tags of an instance, so it is printed after that one lookup. */
export async function connectAndAnnounceCluster(
  tool: ToolContext,
  access: Access,
  options: ConnectOptions,
): Promise<CloudConnection> {
  const configured = configuredClusterId(access);
  if (configured) await announce(tool, 'Cluster ID', configured);
  const connection = await connectWith(tool.ctx, access, options);
  const { cluster, self } = connection.info;
  if (!configured) await announce(tool, 'Cluster ID', `${cluster.id}, from instance ${self.id}`);
  return connection;
}

function announce({ terminal }: ToolContext, name: string, value: string): Promise<void> {
  return terminal.printToStderr([[['dim', `${`${name}:`.padEnd(12)}${value}`]]]);
}
