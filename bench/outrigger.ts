import { once } from 'node:events';
import { cpSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { accessByConfig } from '../sandbox/cloud-access.ts';
import { freePort } from '../sandbox/processes/ports.ts';
import { Program } from '../sandbox/processes/program.ts';
import { childEnvironment } from '../test/support/environment.ts';
import { scratchDirectory, scratchFile } from '../test/support/scratch.ts';
import { afterTest } from '../test/support/teardown.ts';
import { OPTIONS } from './options.ts';
import type { Testbed } from './testbed.ts';

const TIMEOUT_MS = 10 * 60_000;
/** As in the Dockerfile. */
const IMAGE_ENV = { NODE_ENV: 'production', MALLOC_ARENA_MAX: '1' };

// A copy, so that a rebuild in mid-run changes nothing.
const DIST = scratchDirectory();
cpSync(new URL('../dist', import.meta.url), DIST, { recursive: true });
writeFileSync(join(DIST, 'package.json'), '{ "type": "module" }');
const BUNDLE = join(DIST, 'outrigger.js');

/** The built product with its default flags: it holds the Lease and serves HTTPS. */
export class Outrigger extends Program {
  readonly launchedAt = Date.now();
  readonly #loggedAt = new Map<string, number[]>();

  private constructor(
    { clusterInfo: { cloud }, controlPlane: { kubeconfig } }: Testbed,
    private readonly port: number,
    args: readonly string[],
  ) {
    const { config, env } = accessByConfig(cloud);
    const flags = [
      `--cloud-provider=${cloud.dialect}`,
      `--cloud-config=${scratchFile('cloud.conf', config)}`,
      `--kubeconfig=${kubeconfig}`,
      '--bind-address=127.0.0.1',
      `--secure-port=${port}`,
      '--authorization-always-allow-paths=/metrics',
    ];
    const profiling = OPTIONS.profile ? ['--cpu-prof', `--cpu-prof-dir=${OPTIONS.profile}`] : [];
    super(OPTIONS.imageNode ?? process.execPath, [...profiling, BUNDLE, ...flags, ...args], {
      name: 'Outrigger',
      env: childEnvironment({ ...env, ...(OPTIONS.imageNode && IMAGE_ENV) }),
    });
    this.on('line', (line) => this.#note(line));
    afterTest(() => this.stop());
  }

  static async launch(testbed: Testbed, ...args: string[]): Promise<Outrigger> {
    return new Outrigger(testbed, await freePort(), args);
  }

  static async start(testbed: Testbed, ...args: string[]): Promise<Outrigger> {
    const outrigger = await Outrigger.launch(testbed, ...args);
    await outrigger.logged('controllers started');
    return outrigger;
  }

  /** Waits until it has logged a message so many times, and gives the time of the last by its own clock. */
  async logged(message: string, times = 1): Promise<number> {
    const timeOfLast = (): number => this.#loggedAt.get(message)?.[times - 1] ?? NaN;
    await this.until(`log "${message}" ${times} times`, timeOfLast, TIMEOUT_MS);
    return timeOfLast();
  }

  /** The sum of the series that begin with `prefix`. */
  async metric(prefix: string): Promise<number> {
    // Its certificate is self-signed and in memory.
    const request = get({ host: '127.0.0.1', port: this.port, path: '/metrics', rejectUnauthorized: false });
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    const series = (await text(response)).split('\n').filter((line) => line.startsWith(prefix));
    if (series.length === 0) throw new Error(`Outrigger has no metric ${prefix}.`);
    return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  #note(line: string): void {
    if (!line.startsWith('{') || !line.endsWith('}')) return;
    const { level, msg, time } = JSON.parse(line) as { level: string; msg: string; time: string };
    if (level === 'error') console.error(`  Outrigger: ${msg}`);
    const times = this.#loggedAt.get(msg) ?? [];
    times.push(Date.parse(time));
    this.#loggedAt.set(msg, times);
  }
}
