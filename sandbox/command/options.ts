import { readFileSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type DialectName, type PolicyName, PUBLISHED_POLICIES } from '../cloud/index.ts';

const TOOLS = ['status', 'inspect', 'plan', 'doctor', 'orphans', 'teardown'] as const;
const INSTANCE_CHANGES = ['stop', 'start', 'terminate', 'fail-probes', 'pass-probes'] as const;
const RESOURCES = ['certificate', 'public-ip', 'subnet'] as const;
const BALANCER_CHANGES = [
  'delete-listener',
  'deregister-backend',
  'delete-rules',
  'delete-balancer',
] as const;

const USAGE = {
  run: `run ${TOOLS.join('|')} [its arguments]`,
  instance: `instance ${INSTANCE_CHANGES.join('|')} <instance ID or Node name>`,
  add: 'add certificate|public-ip|subnet [zone letter of the subnet]',
  change: `change ${BALANCER_CHANGES.join('|')} <Service>`,
};

export const HELP = `Try Outrigger on this machine, against a real Kubernetes API server and an emulated cloud.
It needs no cloud account, no Docker and no root.

Usage:
  outrigger sandbox [options] [-- controller flags]

While it runs, in another terminal:
  outrigger sandbox ${USAGE.run}
  outrigger sandbox instance list|join
  outrigger sandbox ${USAGE.instance}
  outrigger sandbox ${USAGE.add}
  outrigger sandbox ${USAGE.change}

Options:
  --cloud-provider=osc|aws  The cloud to emulate. The default is osc, for Outscale.
  --policy=NAME             Allow only what a published cloud policy allows:
                            ${Object.values(PUBLISHED_POLICIES).flat().join(', ')}.
  --once                    Exit once a page has come through the load balancer.
  --logs                    Show the controller's log as well.
  -h, --help                Print this help.

Examples, in a checkout:
  npm run sandbox
  npm run sandbox -- --cloud-provider=aws --once
  npm run sandbox -- --logs -- -v=4 --cloud-config=my.conf`;

export interface SessionOptions {
  dialect: DialectName;
  policy: PolicyName | undefined;
  once: boolean;
  logs: boolean;
  controllerArgs: string[];
}

export type InstanceRequest = { command: 'instance' } & (
  { action: 'list' | 'join' } | { action: (typeof INSTANCE_CHANGES)[number]; target: string }
);

export interface AddRequest {
  command: 'add';
  resource: (typeof RESOURCES)[number];
  zone?: string;
}

export interface ChangeRequest {
  command: 'change';
  change: (typeof BALANCER_CHANGES)[number];
  service: string;
}

/** What a running sandbox can be asked to do. */
export type SandboxRequest = InstanceRequest | AddRequest | ChangeRequest;

export type Options =
  | { command: 'help' }
  | ({ command: 'start' } & SessionOptions)
  | { command: 'run'; tool: string; args: string[] }
  | SandboxRequest;

// These flags could point the controller at a real cluster or cloud.
const RESERVED_FLAG = /^--(cloud-provider|kubeconfig|master|context)(?==|$)/;

export function parseOptions(args: string[]): Options {
  if (args[0] === 'run') return parseRun(args.slice(1));
  const divider = args.includes('--') ? args.indexOf('--') : args.length;
  const { values, positionals } = parseOwn(args.slice(0, divider));
  if (values.help) return { command: 'help' };

  const [command, ...operands] = positionals;
  if (command === 'instance') return parseInstanceRequest(operands);
  if (command === 'add') return parseAdd(operands);
  if (command === 'change') return parseChange(operands);
  if (command !== undefined) throw new Error(`there is no command "${command}". See --help.`);

  const { 'cloud-provider': dialect, once, logs } = values;
  if (dialect !== 'osc' && dialect !== 'aws')
    throw new Error(`--cloud-provider must be osc or aws, not "${dialect}"`);

  const policy = PUBLISHED_POLICIES[dialect].find((name) => name === values.policy);
  if (values.policy !== undefined && !policy)
    throw new Error(
      `with --cloud-provider=${dialect}, --policy must be one of ${PUBLISHED_POLICIES[dialect].join(', ')}`,
    );

  return { command: 'start', dialect, policy, once, logs, controllerArgs: checked(args.slice(divider + 1)) };
}

/** The last value that the controller's arguments give a flag. */
export function flagValue(args: string[], flag: string): string | undefined {
  const words = args.flatMap((arg) =>
    arg.startsWith(`${flag}=`) ? [flag, arg.slice(flag.length + 1)] : arg,
  );
  return words.findLast((_, index) => words[index - 1] === flag);
}

function checked(controllerArgs: string[]): string[] {
  const reserved = controllerArgs.map((arg) => RESERVED_FLAG.exec(arg)?.[0]).find(Boolean);
  if (reserved) throw new Error(`the sandbox sets the controller's ${reserved} itself. See --help.`);
  const file = flagValue(controllerArgs, '--cloud-config');
  if (!file) return controllerArgs;
  refuseOverrides(file);
  // The last one counts, and "sandbox run" may be called from another directory.
  return isAbsolute(file) ? controllerArgs : [...controllerArgs, `--cloud-config=${resolve(file)}`];
}

/** A ServiceOverride outranks the emulator's endpoints, and may well name a real cloud. */
function refuseOverrides(file: string): void {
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
        policy: { type: 'string' },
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

function parseRun([tool, ...args]: string[]): Options {
  if (!isOneOf(TOOLS, tool)) throw new Error(`expected "${USAGE.run}"`);
  return { command: 'run', tool, args: checked(args) };
}

function parseInstanceRequest([action, target, ...surplus]: string[]): InstanceRequest {
  if ((action === 'list' || action === 'join') && target === undefined)
    return { command: 'instance', action };
  if (isOneOf(INSTANCE_CHANGES, action) && target && surplus.length === 0)
    return { command: 'instance', action, target };
  throw new Error(`expected "instance list|join" or "${USAGE.instance}"`);
}

function parseAdd([resource, zone, ...surplus]: string[]): AddRequest {
  const isZoneValid = zone === undefined || (resource === 'subnet' && /^[a-c]$/.test(zone));
  if (isOneOf(RESOURCES, resource) && isZoneValid && surplus.length === 0)
    return { command: 'add', resource, zone };
  throw new Error(`expected "${USAGE.add}", where the letter is a, b or c`);
}

function parseChange([change, service, ...surplus]: string[]): ChangeRequest {
  if (isOneOf(BALANCER_CHANGES, change) && service && surplus.length === 0)
    return { command: 'change', change, service };
  throw new Error(`expected "${USAGE.change}"`);
}

function isOneOf<T extends string>(choices: readonly T[], word: string | undefined): word is T {
  return choices.some((choice) => choice === word);
}
