/// <reference types="mocha" />
// The programs that the chart, the alerts and the image are tested with.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Program, type ProgramOptions } from '../../sandbox/processes/program.ts';
import { findExecutable } from '../../sandbox/tools/search-path.ts';
import { environmentOf, type Tool } from '../../scripts/tools.ts';
import { foreignEnvironment } from './environment.ts';
import { afterTest, onFailure } from './teardown.ts';
import { condaTools, INSTALL_TIMEOUT_MS } from './tools.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** These come from the system, since conda-forge has no promtool, and its buildah lacks netavark. */
export function systemTool(name: 'prometheus' | 'promtool' | 'buildah') {
  const path = findExecutable(name, process.env.PATH);
  assert.ok(path, `${name} is not on PATH. On Debian: apt-get install prometheus buildah`);
  return path;
}

/** Installed on first use. */
export async function findTool(tool: Tool) {
  return join(await condaTools(environmentOf(tool)), tool);
}

/** Call it in a `describe`, so that no test has to allow time for the install. */
export function needsTools(...tools: Tool[]) {
  before(`install ${tools.join(', ')}`, async function () {
    this.timeout(INSTALL_TIMEOUT_MS);
    for (const tool of tools) await findTool(tool);
  });
}

/** Starts a program that is killed after the test. Unless given an `env`, it can reach only loopback. */
export async function launch(command: string, args: string[], options?: ProgramOptions) {
  const program = await start(command, args, options);
  onFailure(() => `The last lines from ${program.name}:\n${program.tail()}`);
  return program;
}

/** Runs a program, asserts that it exits with code 0, and returns its stdout. */
export async function run(command: string, args: string[], options?: ProgramOptions) {
  const program = await start(command, args, options);
  const lines: string[] = [];
  program.on('line', (line, stream) => stream === 'stdout' && lines.push(line));
  const { code } = await program.exited;
  assert.ok(code === 0, `${program.name} exited with ${code}\n${program.tail(40)}`);
  return lines.join('\n');
}

async function start(command: string, args: string[], options?: ProgramOptions) {
  const program = new Program(command, args, { cwd: ROOT, env: await foreignEnvironment(), ...options });
  afterTest(() => program.kill());
  return program;
}
