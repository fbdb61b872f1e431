import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { messageOf } from '../../base/errors.ts';
import { createMetrics, type Metrics } from '../../metrics/metrics.ts';
import { type FlagTable, type ParsedFlags, parseFlags, withDefaults } from '../flags/parser.ts';
import { objectName, oneOf, optionalText, repeated } from '../flags/types.ts';
import { FLAGS, type Flags } from '../flags/flags.ts';
import { describeFlag } from '../flags/help.ts';
import { createLogger, inFormat } from '../output/logger.ts';
import { type Line, Terminal } from '../output/terminal.ts';

export const EXIT = { clean: 0, failed: 1, found: 2 } as const;
export const TOOL_GROUP = 'Command';

export const OUTPUT_FLAG = {
  output: {
    group: TOOL_GROUP,
    short: 'o',
    type: oneOf(['text', 'json']),
    default: 'text',
    help: 'The form of the report.',
  },
} as const satisfies FlagTable;

export const CONTEXT_FLAG = {
  context: {
    group: TOOL_GROUP,
    type: optionalText('NAME'),
    default: '',
    help: "The kubeconfig's context to use, in place of its current one.",
  },
} as const satisfies FlagTable;

export const MANIFEST_FLAGS = {
  filename: {
    group: TOOL_GROUP,
    short: 'f',
    type: { ...repeated, placeholder: 'FILE' },
    default: '',
    help: 'A YAML or JSON file of Services that are yet to be applied, or - for standard input. May be repeated.',
  },
  namespace: {
    group: TOOL_GROUP,
    short: 'n',
    type: objectName,
    default: 'default',
    help: 'The namespace of a Service whose manifest names none.',
  },
} as const satisfies FlagTable;

/** What an operator command is handed. */
export interface ToolContext {
  readonly ctx: Context;
  /** The controller's own, so that the command sees what the controller would. */
  readonly flags: Flags;
  /** From --context. */
  readonly kubeContext: string | undefined;
  readonly terminal: Terminal;
  readonly metrics: Metrics;
  readonly log: Logger;
  /** What the controller would have logged as warnings so far. Whatever is left here is printed at the end. */
  readonly warnings: string[];
}

export interface Result {
  readonly exitCode: number;
  readonly lines: readonly Line[];
  readonly json: object;
}

export interface Tool<Own extends FlagTable> {
  readonly name: string;
  readonly help: string;
  readonly exitCodes: string;
  /** How help shows the one argument that is no flag, if the command takes one. */
  readonly operand?: string;
  readonly flags: Own & typeof OUTPUT_FLAG;
  run(context: ToolContext, own: ParsedFlags<Own & typeof OUTPUT_FLAG>, operand?: string): Promise<Result>;
}

/** Makes a command that takes the controller's flags besides its own, and sanitises all that it prints. */
export function commandOf<Own extends FlagTable>(
  tool: Tool<Own>,
): { help: string; run(args: string[]): Promise<number> } {
  const run = async (args: string[]): Promise<number> => {
    const terminal = new Terminal(process.stdout, process.stderr, process.env);
    const warnings: string[] = [];
    const printWarnings = (): Promise<void> =>
      terminal.printToStderr(warnings.map((text): Line => [['yellow', 'warning:'], ` ${text}`]));
    let isJson = false;
    try {
      let operand: string | undefined;
      const onOperand = tool.operand === undefined ? undefined : (arg: string) => void (operand = arg);
      const given: Record<string, unknown> = parseFlags({ ...FLAGS, ...tool.flags }, args, onOperand);
      if (given.help) return await printHelp(tool, terminal);
      isJson = given.output === 'json';
      const flags = withDefaults(FLAGS, given);
      const kubeContext = given.context as string | undefined;
      const context = {
        ctx: neverAborted(),
        flags,
        kubeContext,
        terminal,
        warnings,
        metrics: createMetrics(),
      };
      const log = toolLogger(flags, terminal, warnings);
      const { exitCode, lines, json } = await tool.run(
        { ...context, log },
        withDefaults(tool.flags, given as never),
        operand,
      );
      await printWarnings();
      await (isJson ? terminal.printJson(json) : terminal.print(lines));
      return exitCode;
    } catch (error) {
      await printWarnings();
      const [first, ...details] = messageOf(error).split('\n  ');
      await terminal.printToStderr([[`outrigger: ${first}`], ...details.map((detail) => [`  ${detail}`])]);
      if (isJson) await terminal.printJson({ error: messageOf(error) });
      return EXIT.failed;
    }
  };
  return { help: `${tool.help} See ${tool.name} --help.`, run };
}

async function printHelp<Own extends FlagTable>(tool: Tool<Own>, terminal: Terminal): Promise<number> {
  const text = [
    tool.help,
    '',
    `Usage: outrigger ${tool.name}${tool.operand ? ` ${tool.operand}` : ''} --cloud-provider=osc|aws [the controller's flags] [flags]`,
    '',
    ...Object.entries(tool.flags).map(([name, flag]) => describeFlag(name, flag)),
    '',
    `Exit codes: ${tool.exitCodes}`,
  ];
  await terminal.print(text.flatMap((item) => item.split('\n')).map((line) => [line]));
  return EXIT.clean;
}

/** A command has no Lease to release, so SIGINT and SIGTERM keep their default effect. */
function neverAborted(): Context {
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  return { signal, priority: 'urgent' };
}

/** A DaemonSet's flags often include -v, so the log is shown only from the level at which it traces calls. */
function toolLogger(flags: Flags, terminal: Terminal, warnings: string[]): Logger {
  const log = createLogger(flags.v, 'json', {
    write(line) {
      const { level, msg, action } = JSON.parse(line) as { level: string; msg: string; action?: string };
      // A missing permission is reported by the read that fails, so it is not repeated here.
      if (level === 'warn' && action === undefined) warnings.push(msg);
      else if (log.isLevelEnabled('trace'))
        void terminal.printToStderr([[inFormat(flags['logging-format'], line).trimEnd()]]);
    },
  });
  process.removeAllListeners('warning').on('warning', ({ name, message }) => log.debug({ name }, message));
  return log;
}
