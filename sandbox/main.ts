import { sendRequest } from './command/contact.ts';
import { HELP, parseOptions } from './command/options.ts';
import { runTool } from './command/run-tool.ts';
import { runSession } from './command/session.ts';

/** The `outrigger sandbox` command. Resolves to the exit code. */
export async function runSandbox(args: string[]): Promise<number> {
  try {
    const options = parseOptions(args);
    if (options.command === 'start') return await runSession(options);
    if (options.command === 'run') return await runTool(options.tool, options.args);
    console.log(options.command === 'help' ? HELP : await sendRequest(options));
    return 0;
  } catch (error) {
    console.error(`outrigger sandbox: ${error instanceof Error ? error.message : String(error)}`);
    return 1;
  }
}
