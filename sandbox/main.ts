import { runInstanceCommand } from './command/instance-command.ts';
import { HELP, parseOptions } from './command/options.ts';
import { runSession } from './command/session.ts';

/** The `outrigger sandbox` command. Resolves to the exit code. */
export async function runSandbox(args: string[]): Promise<number> {
  try {
    const options = parseOptions(args);
    if (options.command === 'run') return await runSession(options);
    console.log(options.command === 'help' ? HELP : await runInstanceCommand(options.request));
    return 0;
  } catch (error) {
    console.error(`outrigger sandbox: ${error instanceof Error ? error.message : String(error)}`);
    return 1;
  }
}
