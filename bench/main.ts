import { existsSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { openJournal } from '../test/support/environment.ts';
import { takeRefusals } from '../test/support/guard/journal.ts';
import { runCleanups } from '../test/support/teardown.ts';
import { OPTIONS } from './options.ts';
import { formatNumber, isMet, printTargets, type Target } from './report.ts';
import { growth, memory } from './scenarios/growth.ts';
import { nodes } from './scenarios/initialisation.ts';
import {
  classic,
  largeClassic,
  largeNetwork,
  largeOutscale,
  network,
  outscale,
  policies,
} from './scenarios/side-by-side.ts';
import { pools } from './scenarios/pools.ts';
import { startUp } from './scenarios/start-up.ts';
import { churn, idle } from './scenarios/steady.ts';
import { buckets, outscaleLimits, replacements, restart } from './scenarios/throttled.ts';

const SCENARIOS = new Map<string, () => Promise<Target[]>>(
  Object.entries({
    classic,
    network,
    outscale,
    policies,
    'large-classic': largeClassic,
    'large-network': largeNetwork,
    'large-outscale': largeOutscale,
    buckets,
    replacements,
    'outscale-limits': outscaleLimits,
    restart,
    nodes,
    growth,
    memory,
    'start-up': startUp,
    idle,
    churn,
    pools,
  }),
);

const unknown = OPTIONS.scenarios.find((name) => !SCENARIOS.has(name));
if (unknown !== undefined) {
  console.error(`There is no scenario "${unknown}". Choose from: ${[...SCENARIOS.keys()].join(', ')}.`);
  process.exit(2);
}

const absent = Object.values(OPTIONS.peers).find((path) => path && !existsSync(path));
if (absent) {
  console.error(`There is no file ${absent}. --aws and --osc take the path of a controller's binary.`);
  process.exit(2);
}

openJournal();
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model ?? 'an unknown processor'}`;
console.log(`${machine}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node.js ${process.version}\n`);

const targets: Target[] = [];
for (const [name, run] of SCENARIOS) {
  if (OPTIONS.scenarios.length > 0 && !OPTIONS.scenarios.includes(name)) continue;
  console.log(`## ${name} (load average before it: ${formatNumber(loadavg()[0] ?? 0)})\n`);
  const results = await run().finally(runCleanups);
  const refusals = takeRefusals();
  if (refusals.length > 0) throw new Error(`The network guard refused ${refusals.join(', ')}.`);
  printTargets(results);
  targets.push(...results);
}
process.exit(targets.every(isMet) ? 0 : 1);
