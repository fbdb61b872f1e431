import { existsSync } from 'node:fs';
import manifest from '../../package.json' with { type: 'json' };
import { messageOf, UserError } from '../base/errors.ts';
import { nearest } from '../base/nearest.ts';
import type { Command } from './command.ts';
import { parseFlags, withDefaults } from './flags/parser.ts';
import { FLAGS } from './flags/flags.ts';
import { formatHelp } from './flags/help.ts';
import { noticesOfNoEffect } from './flags/inert-flags.ts';
import { createLogger } from './output/logger.ts';

import { hideSecrets } from './output/secrets.ts';

/** Each is loaded when it is asked for, so that the controller holds none of their code. */
const COMMANDS: Readonly<Record<string, () => Promise<Command>>> = {
  status: async () => (await import('./tools/status.ts')).status,
  inspect: async () => (await import('./tools/inspect.ts')).inspect,
  doctor: async () => (await import('./doctor/doctor.ts')).doctor,
  plan: async () => (await import('./tools/plan.ts')).plan,
  orphans: async () => (await import('./tools/orphans.ts')).orphans,
  teardown: async () => (await import('./tools/teardown.ts')).teardown,
  'check-config': async () => (await import('./check-config.ts')).checkConfig,
  'label-node': async () => (await import('./label-node.ts')).labelNode,
  autoscaler: async () => (await import('./autoscaler.ts')).autoscaler,
  sandbox: () =>
    Promise.resolve({
      help: 'Try the controller against a local control plane and an emulated cloud. See sandbox --help.',
      run: runSandbox,
    }),
};

/** Resolves to the exit code. A failure becomes one message on stderr, without a stack trace. */
export async function runCli(args: readonly string[]): Promise<number> {
  try {
    const [first, ...rest] = args;
    if (!first || first.startsWith('-')) return await controllers(args);
    const command = await commandNamed(first);
    return await command.run(rest);
  } catch (error) {
    console.error(`outrigger: ${hideSecrets(messageOf(error))}`);
    return 1;
  }
}

function commandNamed(name: string): Promise<Command> {
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (command) return command();
  const meant = nearest(name, Object.keys(COMMANDS));
  const remedy = meant ? `Did you mean ${meant}?` : 'See --help.';
  throw new UserError(`Unknown command ${JSON.stringify(name.replace(/=.*/s, '=...'))}. ${remedy}`);
}

async function controllers(args: readonly string[]): Promise<number> {
  const given = parseFlags(FLAGS, args);
  if (given.help) {
    const commands = Object.entries(COMMANDS).map(async ([name, load]) => [name, await load()] as const);
    console.log(formatHelp(Object.fromEntries(await Promise.all(commands)), FLAGS));
  } else if (given.version) {
    console.log(`outrigger v${manifest.version}`);
  } else {
    const flags = withDefaults(FLAGS, given);
    const log = createLogger(flags.v, flags['logging-format']);
    // Node would print its own and the libraries' notices as plain text between the JSON lines.
    process.removeAllListeners('warning').on('warning', ({ name, message }) => log.debug({ name }, message));
    for (const notice of noticesOfNoEffect(FLAGS, flags.given)) log.info(notice);
    const { runControllers } = await import('./manager/run.ts');
    await runControllers(flags, log);
  }
  return 0;
}

/** The sandbox is a bundle of its own, which the image leaves out. */
async function runSandbox(args: string[]): Promise<number> {
  const bundle = new URL('./sandbox.js', import.meta.url);
  if (!existsSync(bundle))
    throw new UserError(
      'This installation has no sandbox. Run "npm run sandbox" in a checkout of Outrigger.',
    );
  const sandbox = (await import(bundle.href)) as { runSandbox: Command['run'] };
  return sandbox.runSandbox(args);
}
