import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    /** A directory for a CPU profile of each run of Outrigger. */
    profile: { type: 'string' },
    /** Leaves the Go peer out. */
    alone: { type: 'boolean', default: false },
    /** Lists the calls of each event by action. */
    calls: { type: 'boolean', default: false },
  },
});

export const OPTIONS = { ...values, scenarios: positionals };
