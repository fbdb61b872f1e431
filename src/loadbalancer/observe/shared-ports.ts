import type { CloudInfo } from '../../cloud/cloud.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import type { CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { modeOf } from '../spec/mode.ts';
import { peekSettings } from '../spec/settings.ts';
import { rulesTag } from './rule-ownership.ts';

/**
 * For each user's group of these balancers in which we have added rules, the ports that other Services ask us to
 * open there. A rule comes before its listener, so the cloud does not show them all.
 */
export function portsOfOtherServices(
  cloud: CloudInfo,
  service: Service,
  balancers: readonly AnyBalancer[],
  { groups }: CloudSnapshot,
  allServices: () => readonly Service[],
): Map<string, number[]> {
  const { balancing } = cloud.profile;
  const opens = (other: Service, { id, name, tags }: SecurityGroup): boolean => {
    const first = modeOf(other, balancing) === 'ensure' && peekSettings(other, balancing).securityGroups?.[0];
    return first ? first.toLowerCase() === id || first === name || first === tags.get('Name') : false;
  };
  const portsIn = (group: SecurityGroup): number[] =>
    allServices()
      .filter((other) => opens(other, group) && keyOf(other) !== keyOf(service))
      .flatMap(({ spec }) => spec.ports.map(({ port }) => port));
  const opened = balancers
    .flatMap(({ groupIds }) => groupIds.flatMap((id) => groups.get(id) ?? []))
    .filter(({ tags }) => balancing.opensUserGroups && tags.has(rulesTag(cloud)));
  return new Map(opened.map((group) => [group.id, portsIn(group)]));
}
