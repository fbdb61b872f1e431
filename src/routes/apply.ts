import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf } from '../base/errors.ts';
import { groupBy } from '../base/lists.ts';
import { hasCode, isCapabilityOff, isCloudError, POSTPONED } from '../cloud/calls/cloud-error.ts';
import type { Inventory } from '../cloud/inventory/inventory.ts';
import type { RouteStep } from './route-plan.ts';

export interface Failure {
  readonly message: string;
  /** Whether the only cause is a permission that is denied or not yet probed. */
  readonly lacksRight: boolean;
  /** Whether the cloud said that it has no place for the route. */
  readonly isRefused?: boolean;
}

export function failureOf(error: unknown, message = messageOf(error)): Failure {
  return { message, lacksRight: isCapabilityOff(error) || hasCode(error, POSTPONED) };
}

/** Applies the steps, and returns the failures. One route's failure stops no other route. */
export async function applyRouteSteps(
  ctx: Context,
  inventory: Inventory,
  steps: readonly RouteStep[],
  log: Logger,
): Promise<Failure[]> {
  const byResource = groupBy(steps, (step) =>
    'tableId' in step ? `${step.tableId} ${step.destination}` : '',
  );
  const failures = await Promise.all(
    Array.from(byResource.values(), async (inOrder) => {
      for (const step of inOrder) {
        try {
          await take(ctx, inventory, step);
          log.info({ step }, 'route step taken');
        } catch (error) {
          ctx.signal.throwIfAborted();
          const isRefused = step.kind === 'create-route' && isCloudError(error, 'quota', 'invalid');
          return { ...failureOf(error, explain(step, error)), isRefused };
        }
      }
      return undefined;
    }),
  );
  return failures.filter((failure) => failure !== undefined);
}

function take(ctx: Context, { routeWrites }: Inventory, step: RouteStep): Promise<void> {
  switch (step.kind) {
    case 'disable-source-dest-check':
      return routeWrites.disableSourceDestCheck(ctx, step.target);
    case 'create-route':
      return routeWrites.create(ctx, step.tableId, step.destination, step.target);
    case 'delete-route':
      return routeWrites.delete(ctx, step.tableId, step.destination);
  }
}

function explain(step: RouteStep, error: unknown): string {
  if (step.kind === 'disable-source-dest-check') {
    return `Cannot turn off the source/destination check of ${step.target.instanceId}: ${messageOf(error)}`;
  }
  if (!isCloudError(error, 'quota')) return `${step.destination} in ${step.tableId}: ${messageOf(error)}`;
  return (
    `Route table ${step.tableId} is full (${error.code}), and ${step.destination} needs a route in it. Raise the ` +
    'quota of routes per table, or use a network plugin that needs none and set --configure-cloud-routes=false. ' +
    'With routes off, that plugin or you must clear the condition NetworkUnavailable.'
  );
}
