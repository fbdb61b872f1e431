import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { DialectName } from '../cloud/index.ts';

export const HELP = `Try Outrigger on this machine, against a real Kubernetes API server and an emulated cloud.
It needs no cloud account, no Docker and no root.

Usage:
  outrigger sandbox [options] [-- controller flags]
  outrigger sandbox instance list|join
  outrigger sandbox instance stop|start|terminate <instance ID or Node name>

Options:
  --cloud-provider=osc|aws  The cloud to emulate. The default is osc, for Outscale.
  --once                    Exit once a page has come through the load balancer.
  --logs                    Show the controller's log as well.
  -h, --help                Print this help.

Examples, in a checkout:
  npm run sandbox
  npm run sandbox -- --cloud-provider=aws --once
  npm run sandbox -- --logs -- -v=4 --cloud-config=my.conf`;

export interface SessionOptions {
  dialect: DialectName;
  once: boolean;
  logs: boolean;
  controllerArgs: string[];
}

export type InstanceRequest =
  { action: 'list' | 'join' } | { action: 'stop' | 'start' | 'terminate'; target: string };

export type Options =
  | { command: 'help' }
  | ({ command: 'run' } & SessionOptions)
  | { command: 'instance'; request: InstanceRequest };

// These flags could point the controller at a real cluster or cloud.
const RESERVED_FLAG = /^--(cloud-provider|kubeconfig|master)(?==|$)/;

export function parseOptions(args: string[]): Options {
  const divider = args.includes('--') ? args.indexOf('--') : args.length;
  const { values, positionals } = parseOwn(args.slice(0, divider));
  if (values.help) return { command: 'help' };

  const [command, ...operands] = positionals;
  if (command === 'instance') return { command, request: parseInstanceRequest(operands) };
  if (command !== undefined) throw new Error(`there is no command "${command}". See --help.`);

  const { 'cloud-provider': dialect, once, logs } = values;
  if (dialect !== 'osc' && dialect !== 'aws')
    throw new Error(`--cloud-provider must be osc or aws, not "${dialect}"`);

  const controllerArgs = args.slice(divider + 1);
  const reserved = controllerArgs.map((arg) => RESERVED_FLAG.exec(arg)?.[0]).find(Boolean);
  if (reserved) throw new Error(`the sandbox sets the controller's ${reserved} itself. See --help.`);
  refuseOverrides(controllerArgs);
  return { command: 'run', dialect, once, logs, controllerArgs };
}

/** A ServiceOverride outranks the emulator's endpoints, and may well name a real cloud. */
function refuseOverrides(controllerArgs: string[]): void {
  const words = controllerArgs.flatMap((arg) => /^(--cloud-config)=(.*)$/s.exec(arg)?.slice(1) ?? arg);
  const file = words.findLast((_, index) => words[index - 1] === '--cloud-config');
  if (!file) return;
  // Without its NULs, UTF-16 reads as ASCII too.
  const text = readFileSync(file, 'latin1').replaceAll('\0', '');
  if (/^[^;#\n\r]*\[\s*ServiceOverride/im.test(text)) {
    throw new Error(
      `${file} has a ServiceOverride, which would lead out of the sandbox. Use a copy without it.`,
    );
  }
}

function parseOwn(args: string[]) {
  try {
    return parseArgs({
      args,
      allowPositionals: true,
      options: {
        'cloud-provider': { type: 'string', default: 'osc' },
        once: { type: 'boolean', default: false },
        logs: { type: 'boolean', default: false },
        help: { type: 'boolean', short: 'h', default: false },
      },
    });
  } catch (cause) {
    // Node's own advice, after the first sentence, is about positional arguments.
    const problem = (cause as Error).message.replace(/\.\s.*/s, '');
    throw new Error(`${problem}. Flags for the controller go after "--". See --help.`, { cause });
  }
}

function parseInstanceRequest([action, target, ...surplus]: string[]): InstanceRequest {
  if ((action === 'list' || action === 'join') && target === undefined) return { action };
  if ((action === 'stop' || action === 'start' || action === 'terminate') && target && surplus.length === 0) {
    return { action, target };
  }
  throw new Error(
    'expected "instance list|join" or "instance stop|start|terminate <instance ID or Node name>"',
  );
}
