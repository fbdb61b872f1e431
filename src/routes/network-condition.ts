import { ageMs, type Condition, type Node, nodeCondition } from '../kube/objects.ts';

const TYPE = 'NetworkUnavailable';
/** An older Node has been running pods, by its routes or without them. */
const NEW_NODE_MS = 5 * 60_000;

export function isRouted(node: Node): boolean {
  const current = nodeCondition(node, TYPE);
  return current?.status === 'False' && current.reason === 'RouteCreated';
}

/**
 * The `NetworkUnavailable` condition to write, if any. True stops all scheduling, so only a new Node gets it,
 * and only when `isRefused`: the cloud or a table has no place for its route. Any other obstacle is our own
 * trouble, and says nothing about the Node's network.
 */
export function planNetworkCondition(
  node: Node,
  obstacles: readonly string[],
  isRefused: boolean,
): Condition | undefined {
  if (obstacles.length === 0) {
    if (isRouted(node)) return undefined;
    return {
      type: TYPE,
      status: 'False',
      reason: 'RouteCreated',
      message: 'RouteController created a route',
    };
  }
  const current = nodeCondition(node, TYPE);
  const message = `RouteController failed to create a route. ${obstacles.join(' ')}`;
  const isDue = current
    ? current.status === 'True' && current.reason === 'NoRouteCreated' && current.message !== message
    : isRefused && ageMs(node) < NEW_NODE_MS;
  return isDue ? { type: TYPE, status: 'True', reason: 'NoRouteCreated', message } : undefined;
}
