import { execFileSync } from 'node:child_process';

/** Every process that still runs. A zombie does not: it only waits for its exit code to be read. */
function liveProcesses() {
  return execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat=,comm='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent, , name]) => ({ pid: Number(pid), parent: Number(parent), name }));
}

export function childrenOf(parent: number) {
  return liveProcesses().filter((process) => process.parent === parent);
}

export function survivorsAmong(processes: { pid: number }[]) {
  return liveProcesses().filter(({ pid }) => processes.some((process) => process.pid === pid));
}
