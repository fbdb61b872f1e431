// The path from a client to a pod, and what each link of it is judged from.
import type { EndpointSlice, Node } from '../../../kube/objects.ts';
import type { ListenerOf } from '../../health/backends.ts';
import type { PlanContext } from '../../plan/context.ts';
import type { Plan } from '../../steps/steps.ts';

export const LINK_NAMES = [
  'address',
  'listener',
  'balancer-rules',
  'node-rules',
  'probe',
  'backends',
  'node-port',
  'endpoints',
] as const;

export type LinkName = (typeof LINK_NAMES)[number];

export interface Finding {
  /**
   * - `warning`: traffic passes, but not in every way that it should.
   * - `unknown`: what would tell could not be read.
   * - `skipped`: an earlier link leaves nothing to check.
   */
  readonly state: 'ok' | 'warning' | 'broken' | 'unknown' | 'skipped';
  readonly summary: string;
  readonly remedy?: string;
  /** The link that breaks this one, and that is to be mended in its place. */
  readonly causedBy?: LinkName;
}

export interface Link extends Finding {
  readonly name: LinkName;
}

/** What is read from Kubernetes besides the Service. */
export interface ClusterFacts {
  readonly nodes: readonly Node[];
  /** The Service's own, or undefined if they could not be listed. */
  readonly slices?: readonly EndpointSlice[];
  /** What would let them be listed. */
  readonly slicesRemedy?: string;
}

export interface Path extends ClusterFacts {
  readonly context: PlanContext;
  /** What the controller would do if the Service were not paused. */
  readonly plan: Plan;
  readonly listeners: readonly ListenerOf[];
}

export const NO_LISTENER: Finding = { state: 'skipped', summary: 'There is no listener.' };
