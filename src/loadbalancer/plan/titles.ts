import type { Handle } from '../../cloud/model/network-balancers.ts';

// How steps name a resource. Titles go into stored digests, so they may not change.

export function titleOfBalancer({ name }: { readonly name: string }): string {
  return `load balancer ${name}`;
}

export function titleOfGroup({ name }: { readonly name: string }): string {
  return `security group ${name}`;
}

export function titleOfTargetGroup({ name }: { readonly name: string }): string {
  return `target group ${name}`;
}

export function handleOf({ name, arn }: Handle): Handle {
  return { name, arn };
}
