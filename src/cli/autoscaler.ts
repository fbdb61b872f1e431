import { once } from 'node:events';
import { isIPv4 } from 'node:net';
import { Stopping, UserError } from '../base/errors.ts';
import { connectKube } from '../kube/client.ts';
import { createMetrics } from '../metrics/metrics.ts';
import { startProvider } from '../pools/autoscaler/provider.ts';
import { serveCalls } from '../pools/autoscaler/server.ts';
import type { Command } from './command.ts';
import { FLAGS } from './flags/flags.ts';
import { describeFlag } from './flags/help.ts';
import { type FlagTable, parseFlags, withDefaults } from './flags/parser.ts';
import type { FlagType } from './flags/types.ts';
import { untilTerminated } from './manager/termination.ts';
import { createLogger } from './output/logger.ts';

const loopbackAddress: FlagType<string> = {
  placeholder: 'IP:PORT',
  parse(value) {
    const [, host = '', port = ''] = /^(.*):([1-9]\d*)$/.exec(value) ?? [];
    if (!port || Number(port) > 65_535)
      throw new UserError('expected an IP and a port, as in 127.0.0.1:8086');
    if (host === 'localhost') return `127.0.0.1:${port}`;
    if (host === '[::1]' || (isIPv4(host) && host.startsWith('127.'))) return value;
    throw new UserError(
      'expected a loopback address such as 127.0.0.1:8086, since calls are not authenticated and can delete Nodes',
    );
  },
};

export const AUTOSCALER_FLAGS = {
  address: {
    group: 'General',
    type: loopbackAddress,
    default: '127.0.0.1:8086',
    help: 'Where to listen for the cluster-autoscaler. Only a loopback address is accepted.',
  },
  'nodepool-namespace': {
    ...FLAGS['nodepool-namespace'],
    help: "The namespace whose NodePools are scaled. Give it the controller's value.",
  },
  kubeconfig: FLAGS.kubeconfig,
  master: FLAGS.master,
  v: FLAGS.v,
  'logging-format': FLAGS['logging-format'],
  help: FLAGS.help,
} as const satisfies FlagTable;

export const autoscaler: Command = {
  help: 'Let the cluster-autoscaler scale node pools, as its sidecar. See autoscaler --help.',
  run,
};

async function run(args: string[]): Promise<number> {
  const flags = withDefaults(AUTOSCALER_FLAGS, parseFlags(AUTOSCALER_FLAGS, args));
  if (flags.help) {
    const about = 'Let the cluster-autoscaler scale node pools. Run it as a sidecar in the same pod.';
    const items = Object.entries(AUTOSCALER_FLAGS).map(([name, flag]) => describeFlag(name, flag));
    console.log([about, '', 'Usage: outrigger autoscaler [flags]', '', ...items].join('\n'));
    return 0;
  }
  const { address, kubeconfig, master, 'nodepool-namespace': namespace } = flags;
  const log = createLogger(flags.v, flags['logging-format']);
  process.removeAllListeners('warning').on('warning', ({ name, message }) => log.debug({ name }, message));
  const terminated = untilTerminated(log);

  // SIGTERM ends a start at once. Later, the calls in flight may first finish their writes.
  const work = new AbortController();
  const stopWork = (): void => work.abort(new Stopping());
  terminated.addEventListener('abort', stopWork);
  const client = await connectKube({ kubeconfig, master, metrics: createMetrics(), log });
  try {
    const calls = await startProvider(
      { signal: work.signal, priority: 'urgent' },
      { client, namespace, log },
    );
    terminated.removeEventListener('abort', stopWork);
    const server = await serveCalls(calls, address, log);
    log.info({ address, namespace }, 'serving the cluster-autoscaler');
    if (!terminated.aborted) await once(terminated, 'abort');
    await server.stop();
  } catch (error) {
    if (!terminated.aborted) throw error;
  } finally {
    stopWork();
    client.close();
  }
  log.info('stopped');
  return 0;
}
