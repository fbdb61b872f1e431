import { UserError } from '../base/errors.ts';
import { Environment } from '../cloud/environment/environment.ts';
import { Metadata, metadataOptions } from '../cloud/environment/metadata.ts';
import { outscale } from '../cloud/profiles/outscale.ts';
import { labelOwnNode } from '../instances/labeler.ts';
import { pause } from '../kube/abort.ts';
import { connectKube } from '../kube/client.ts';
import { createMetrics } from '../metrics/metrics.ts';
import { type FlagTable, parseFlags, withDefaults } from './flags/parser.ts';
import { boolean } from './flags/types.ts';
import { FLAGS } from './flags/flags.ts';
import { describeFlag } from './flags/help.ts';
import { createLogger } from './output/logger.ts';
import { untilTerminated } from './manager/termination.ts';
import type { Command } from './command.ts';

const HELP =
  'Label the Node named by NODE_NAME with the Outscale cluster and server of the VM that this runs on.';

const LABEL_NODE_FLAGS = {
  wait: {
    group: 'General',
    type: boolean,
    default: 'false',
    help: "Stay running after labelling, as a DaemonSet's container must.",
  },
  kubeconfig: FLAGS.kubeconfig,
  master: FLAGS.master,
  v: FLAGS.v,
  help: FLAGS.help,
} as const satisfies FlagTable;

export const labelNode: Command = { help: HELP, run };

async function run(args: string[]): Promise<number> {
  const flags = withDefaults(LABEL_NODE_FLAGS, parseFlags(LABEL_NODE_FLAGS, args));
  if (flags.help) {
    const items = Object.entries(LABEL_NODE_FLAGS).map(([name, flag]) => describeFlag(name, flag));
    console.log([HELP, '', 'Usage: outrigger label-node [flags]', '', ...items].join('\n'));
    return 0;
  }
  const environment = new Environment(process.env);
  const nodeName = environment.variable('NODE_NAME');
  if (nodeName === undefined) {
    throw new UserError("NODE_NAME is not set. Set it from the pod's spec.nodeName, with a fieldRef.");
  }

  const log = createLogger(flags.v);
  const signal = untilTerminated(log);
  const metadata = new Metadata(metadataOptions(environment));
  const { kubeconfig, master } = flags;
  const client = await connectKube({ kubeconfig, master, metrics: createMetrics(), log });
  const { placementLabels } = outscale.nodes;
  await labelOwnNode({ signal, priority: 'urgent' }, { nodeName, placementLabels, metadata, client, log });
  client.close();
  while (flags.wait && !signal.aborted) await pause(Infinity, signal);
  return 0;
}
