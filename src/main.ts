#!/usr/bin/env node
import './cli/small-heap.ts';
import { runCli } from './cli/cli.ts';

// An explicit exit, because a failed start can leave sockets and timers that would keep the process alive.
process.exit(await runCli(process.argv.slice(2)));
