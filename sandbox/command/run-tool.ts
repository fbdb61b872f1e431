import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { withoutCloudAccess } from '../processes/environment.ts';
import { findSandbox } from './contact.ts';
import { CONTROLLER_BUNDLE } from './controller.ts';

/** Runs a command such as `plan` with the sandbox's keys and endpoints, and none of the user's. Resolves to its exit code. */
export async function runTool(tool: string, args: string[]): Promise<number> {
  const { flags, variables } = await findSandbox();
  const child = spawn(process.execPath, [CONTROLLER_BUNDLE, tool, ...flags, ...args], {
    env: { ...withoutCloudAccess(process.env), ...variables },
    stdio: 'inherit',
  });
  const [code] = (await once(child, 'exit')) as [number | null];
  return code ?? 1;
}
