import { existsSync } from 'node:fs';
import { extname } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { messageOf, UserError } from '../base/errors.ts';
import { nearest } from '../base/nearest.ts';
import { CHECK_CONFIG_HELP, checkConfig } from './check-config.ts';
import { doctor } from './doctor/doctor.ts';
import { parseFlags, withDefaults } from './flags/parser.ts';
import { FLAGS } from './flags/flags.ts';
import { formatHelp } from './flags/help.ts';
import { noticesOfNoEffect } from './flags/inert-flags.ts';
import { LABEL_NODE_HELP, labelNode } from './label-node.ts';
import { createLogger } from './output/logger.ts';
import { runControllers } from './manager/run.ts';
import { hideSecrets } from './output/secrets.ts';
import { inspect } from './tools/inspect.ts';
import { orphans } from './tools/orphans.ts';
import { plan } from './tools/plan.ts';
import { status } from './tools/status.ts';
import { teardown } from './tools/teardown.ts';

interface Command {
  readonly help: string;
  /** Resolves to the exit code. */
  run(args: string[]): Promise<number>;
}

const COMMANDS: Readonly<Record<string, Command>> = {
  status,
  inspect,
  doctor,
  plan,
  orphans,
  teardown,
  'check-config': { help: CHECK_CONFIG_HELP, run: checkConfig },
  'label-node': { help: LABEL_NODE_HELP, run: labelNode },
  autoscaler: {
    help: 'Let the cluster-autoscaler scale node pools, as its sidecar. See autoscaler --help.',
    run: bundled('autoscaler', 'runAutoscaler', 'Copy all of dist/, which "npm run build" makes.'),
  },
  sandbox: {
    help: 'Try the controller against a local control plane and an emulated cloud. See sandbox --help.',
    run: bundled('sandbox', 'runSandbox', 'Run "npm run sandbox" in a checkout of Outrigger.'),
  },
};

/** Resolves to the exit code. A failure becomes one message on stderr, without a stack trace. */
export async function runCli(args: readonly string[]): Promise<number> {
  try {
    const [first, ...rest] = args;
    return await (first && !first.startsWith('-') ? commandNamed(first).run(rest) : controllers(args));
  } catch (error) {
    console.error(`outrigger: ${hideSecrets(messageOf(error))}`);
    return 1;
  }
}

function commandNamed(name: string): Command {
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (command) return command;
  const meant = nearest(name, Object.keys(COMMANDS));
  const remedy = meant ? `Did you mean ${meant}?` : 'See --help.';
  throw new UserError(`Unknown command ${JSON.stringify(name.replace(/=.*/s, '=...'))}. ${remedy}`);
}

async function controllers(args: readonly string[]): Promise<number> {
  const given = parseFlags(FLAGS, args);
  if (given.help) {
    console.log(formatHelp(COMMANDS, FLAGS));
  } else if (given.version) {
    console.log(`outrigger v${manifest.version}`);
  } else {
    const flags = withDefaults(FLAGS, given);
    const log = createLogger(flags.v);
    // Node would print its own and the libraries' notices as plain text between the JSON lines.
    process.removeAllListeners('warning').on('warning', ({ name, message }) => log.debug({ name }, message));
    for (const notice of noticesOfNoEffect(FLAGS, flags.given)) log.info(notice);
    await runControllers(flags, log);
  }
  return 0;
}

/** A command in a bundle of its own, beside this one. It costs no memory until it runs, and can be left out. */
function bundled(name: string, entry: string, remedy: string): Command['run'] {
  return async (args) => {
    // The image has no package.json, so its bundles end in .mjs.
    const bundle = new URL(`./${name}${extname(import.meta.filename)}`, import.meta.url);
    const exported = existsSync(bundle)
      ? ((await import(bundle.href)) as Record<string, Command['run']>)
      : {};
    const run = exported[entry];
    if (!run) throw new UserError(`This installation has no ${name}. ${remedy}`);
    return run(args);
  };
}
