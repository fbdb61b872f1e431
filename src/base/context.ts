/** New Nodes and user edits are `urgent`. They go ahead of `background` sweeps wherever work waits. */
export type Priority = 'urgent' | 'background';

export const PRIORITY_RANK: Readonly<Record<Priority, number>> = { urgent: 1, background: 0 };

/** What every call to Kubernetes or the cloud carries. */
export interface Context {
  /** Aborts when this process must stop writing. */
  readonly signal: AbortSignal;
  readonly priority: Priority;
}
