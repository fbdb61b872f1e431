#!/usr/bin/env node
import { tuneForMemory } from './base/engine.ts';

tuneForMemory();

// Imported only now, so that these settings already hold while it loads.
const { runCli } = await import('./cli/cli.ts');

// An explicit exit, because a failed start can leave sockets and timers that would keep the process alive.
process.exit(await runCli(process.argv.slice(2)));
