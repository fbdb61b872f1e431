import type { Profile } from '../../cloud/profiles/profile.ts';
import type { Service } from '../../kube/objects.ts';
import { quote } from '../spec/diagnostics.ts';
import { isReconciled, whyUnserved } from '../spec/mode.ts';
import { peekSettings } from '../spec/settings.ts';

/** Why the controller leaves the Service alone, if it does. */
export function whyNotServed(service: Service, profile: Profile): string | undefined {
  const { metadata, spec } = service;
  if (isReconciled(service, profile.balancing)) return undefined;
  if (spec.type !== 'LoadBalancer')
    return `Its type is ${spec.type}: set spec.type to LoadBalancer to get a balancer.`;
  if (spec.loadBalancerClass !== undefined)
    return `spec.loadBalancerClass is ${quote(spec.loadBalancerClass)}: ask the controller of that class.`;
  if (metadata.deletionTimestamp) return 'It is being deleted, and the controller has released it.';
  const settings = peekSettings(service, profile.balancing);
  return (
    whyUnserved(service, profile) ??
    `${settings.keyOf('type')} is ${settings.type}: ask the AWS Load Balancer Controller.`
  );
}
