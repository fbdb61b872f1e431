import { createHash } from 'node:crypto';
import { digest } from '../../base/digest.ts';
import { memoize } from '../../base/memoize.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import type { Rule } from '../../cloud/model/resources.ts';
import type { BalancingProfile } from '../../cloud/profiles/balancing.ts';
import { keyOf, type ObjectMeta, type Service } from '../../kube/objects.ts';

// Names are those of the Go controllers, so that each side finds what the other built.

export const MAX_NAME_LENGTH = 32;
export const ZONE_LETTERS = ['a', 'b', 'c'] as const;

export function defaultNames(service: Service, profile: BalancingProfile, count: number): string[] {
  return namesFrom(profile.namePrefix + service.metadata.uid.replaceAll('-', ''), count);
}

/** For the successor of a balancer that has the default name. No Go controller knows these. */
export function alternateNames(service: Service, profile: BalancingProfile, count: number): string[] {
  return namesFrom(profile.namePrefix + hashOfUid(service.metadata), count);
}

const hashOfUid = memoize(({ uid }: ObjectMeta) => createHash('sha256').update(uid).digest('hex'));

function namesFrom(text: string, count: number): string[] {
  if (count === 1) return [text.slice(0, MAX_NAME_LENGTH)];
  return ZONE_LETTERS.slice(0, count).map((letter) => `${text.slice(0, MAX_NAME_LENGTH - 2)}-${letter}`);
}

/** Every name that a controller may have derived from the Service's UID, at full length. */
export function derivedNames(service: Service, profile: BalancingProfile): string[] {
  return [defaultNames, alternateNames].flatMap((names) => [
    ...names(service, profile, 1),
    ...names(service, profile, ZONE_LETTERS.length),
  ]);
}

export function cutName(name: string, length: number): string {
  return name.slice(0, Math.min(length, MAX_NAME_LENGTH)).replace(/^-+|-+$/g, '');
}

export function classicGroupName(balancerName: string): string {
  return `k8s-elb-${balancerName}`;
}

export function networkGroupName(service: Service, clusterName: string): string {
  const { name, namespace = '', uid } = service.metadata;
  return childName(service, 'sha256', [clusterName, name, namespace, uid]);
}

/** The name of something that belongs to a network balancer. */
export function childName(
  service: Service,
  algorithm: string,
  identity: readonly (string | number)[],
): string {
  return childPrefix(service) + createHash(algorithm).update(identity.join('')).digest('hex').slice(0, 10);
}

export function isChildName(service: Service, name: string): boolean {
  return name.replace(/[\da-f]{10}$/, '') === childPrefix(service);
}

/** The prefix of a name that `childName` could have given. */
export function childPrefixIn(name: string): string | undefined {
  return /^(k8s-[a-z\d]*-[a-z\d]*-)[\da-f]{10}$/i.exec(name)?.[1];
}

export function childPrefix({ metadata: { namespace = '', name } }: Service): string {
  const short = (text: string): string => text.replace(/[^a-z\d]/gi, '').slice(0, 8);
  return `k8s-${short(namespace)}-${short(name)}-`;
}

// The descriptions of the rules in the Nodes' group behind a network balancer.
export const MTU_RULE_MARK = 'kubernetes.io/rule/nlb/mtu';

export function clientRuleMark(balancerName: string): string {
  return `kubernetes.io/rule/nlb/client=${balancerName}`;
}

export function healthRuleMark(balancerName: string): string {
  return `kubernetes.io/rule/nlb/health=${balancerName}`;
}

/** The balancer that a rule's description names. */
export function balancerInMark({ description = '' }: Rule): string | undefined {
  return /^kubernetes\.io\/rule\/nlb\/(?:client|health)=(.+)/.exec(description)?.[1];
}

export function isMarkedFor(balancerName: string, rule: Rule): boolean {
  return rule.description !== undefined && balancerInMark(rule) === balancerName;
}

export function backendGroupName({ cluster }: CloudInfo): string {
  return `k8s-elb-backend-${digest(cluster.id)}`;
}

export const BACKEND_GROUP_DESCRIPTION = 'Shared backend group of Kubernetes load balancers';

export function groupDescription(cloud: CloudInfo, balancerName: string, service: Service): string {
  return signed(cloud, `Security group for Kubernetes ELB ${balancerName} (${keyOf(service)})`);
}

/** The balancer that a description of ours or of a Go controller names. */
export function balancerInDescription(description: string): string | undefined {
  return /^Security group for Kubernetes ELB (\S+) \(/.exec(description)?.[1];
}

/** The `namespace/name` in a description that we or a Go controller wrote. */
export function serviceInDescription(description: string): string | undefined {
  return /^Security group for Kubernetes ELB \S+ \((\S+)\)/.exec(description)?.[1];
}

/** Where a group is tagged only after it is made, its description must prove whose it is until then. */
export function signed({ profile, cluster }: CloudInfo, description: string): string {
  return profile.balancing.tagsGroupsOnCreate ? description : description + signature(cluster.id);
}

export function isSigned({ cluster }: CloudInfo, description: string): boolean {
  return description.includes(' cluster ') && cluster.ids.some((id) => description.endsWith(signature(id)));
}

function signature(clusterId: string): string {
  return ` of cluster ${digest(clusterId)}`;
}
