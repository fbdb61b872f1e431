// CPU and memory use from /proc, so that Go and Node are measured in the same way.
import { readFileSync } from 'node:fs';
import type { Program } from '../sandbox/processes/program.ts';

const TICKS_PER_SECOND = 100;

/** User and system time, of all threads. */
export function cpuSeconds(program: Program): number {
  const fields = read(program, 'stat')
    .replace(/^.*\) /s, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

export function residentMiB(program: Program): number {
  return statusMiB(program, 'VmRSS');
}

export function peakMiB(program: Program): number {
  return statusMiB(program, 'VmHWM');
}

function statusMiB(program: Program, field: string): number {
  return Number(new RegExp(`^${field}:\\s+(\\d+) kB`, 'm').exec(read(program, 'status'))?.[1]) / 1024;
}

function read(program: Program, file: string): string {
  if (!program.running) throw program.failure();
  return readFileSync(`/proc/${String(program.process.pid)}/${file}`, 'utf8');
}
