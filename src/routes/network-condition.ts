import { type Condition, type Node, nodeCondition } from '../kube/objects.ts';

/** The `NetworkUnavailable` condition to write, unless the Node already has it. */
export function planNetworkCondition(node: Node, obstacles: readonly string[]): Condition | undefined {
  const type = 'NetworkUnavailable';
  const current = nodeCondition(node, type);
  if (obstacles.length === 0) {
    if (current?.status === 'False' && current.reason === 'RouteCreated') return undefined;
    return { type, status: 'False', reason: 'RouteCreated', message: 'RouteController created a route' };
  }
  const message = `RouteController failed to create a route. ${obstacles.join(' ')}`;
  if (current?.status === 'True' && current.message === message) return undefined;
  return { type, status: 'True', reason: 'NoRouteCreated', message };
}
