import { formatList, sameMembers, unique } from '../../base/lists.ts';
import type { Balancer } from '../../cloud/model/resources.ts';
import { UNREAD_ATTRIBUTES } from '../adoption/state-codec.ts';
import { wasTrueAtAdoption } from '../adoption/stored-state.ts';
import { classicGroupName } from '../observe/names.ts';
import type { Backends, BalancerKind, Groups, PlanContext } from '../plan/context.ts';
import { subnetIdsOf } from '../plan/placement.ts';
import { needsFromGroup } from '../security-groups/rules.ts';
import type { Planning } from '../spec/diagnostics.ts';
import type { Needs } from '../steps/steps.ts';
import { diffClassic } from './differences.ts';
import { classicPlaces, planClassic, planInstances } from './plan.ts';
import { choosePublicIp } from './public-ip.ts';
import { buildClassic, type ClassicSpec } from './spec.ts';

/** AWS's classic load balancer, and Outscale's LBU. */
export const classic: BalancerKind<ClassicSpec, Balancer> = {
  name: 'classic',
  protocols: ['TCP'],
  capabilities: { groups: 'change-balancer-groups', health: 'backend-health' },
  takesConfiguredGroup: true,
  typeOn: ({ balancerTypes }) => balancerTypes[0],
  groupName: (_, balancerName) => classicGroupName(balancerName),

  listedIn: ({ balancers }) => balancers,
  placesOf: classicPlaces,
  backendIdsOf: (_, { instanceIds }) => instanceIds,
  listenersOf(_, { listeners, healthCheck, dnsName, instanceIds }) {
    return listeners.map(({ port, backendPort }) => {
      const { target = `TCP:${backendPort}`, intervalSeconds = 0, healthyThreshold = 0 } = healthCheck ?? {};
      return {
        port,
        transports: ['tcp'],
        nodePort: backendPort,
        probe: {
          port: probedPort(target) ?? backendPort,
          target,
          healthyAfterMs: 1000 * intervalSeconds * healthyThreshold,
        },
        healthKey: dnsName,
        backendIds: instanceIds,
      };
    });
  },
  isFullyRead: () => true,

  build: buildClassic,
  diff: diffClassic,
  *fit({ observed, stored }, spec, backends, live) {
    if (live && !observed.attributes.has(live.dnsName))
      yield* wasTrueAtAdoption(stored, UNREAD_ATTRIBUTES, true);
    return { spec, backends };
  },
  needsReplacement({ cloud, settings, observed }, { name, places }, live) {
    const present = classicPlaces(observed, live);
    if (sameMembers(subnetIdsOf(places), live.subnetIds)) return [];
    if (cloud.profile.balancing.subnetsPerBalancer === 'one') {
      const setting = settings.subnets ? 'subnets' : 'subregions';
      const where = formatList(present.map(({ subnetId, zone }) => subnetId ?? zone));
      const message = `${name} is in ${where} and cannot move: restore ${settings.keyOf(setting)}`;
      return [{ field: 'placement', setting, message }];
    }
    // A zone holds one subnet and a balancer at least one, so a move within a zone needs a second zone meanwhile.
    if (unique([...present, ...places], ({ zone }) => zone).length > 1) return [];
    const message = `The balancer cannot swap its only subnet within a zone: first add another zone's to ${settings.keyOf('subnets')}`;
    return [{ field: 'placement', setting: 'subnets', message }];
  },
  chooseAddresses: choosePublicIp,
  hasGroups: () => true,
  nodeRules: (context, { spec, backends }, groups) => nodeRulesOf(context, spec, groups, backends),
  nodeRulesAsIs: nodeRulesOf,
  clientRules: () => [],
  partsOf: () => [],

  plan: planClassic,
  planBackends: (context, live, backends) => planInstances(context, backends, live, false),
};

function nodeRulesOf(
  context: PlanContext,
  { listeners, healthCheck }: Pick<Balancer, 'listeners' | 'healthCheck'>,
  groups: Groups,
  backends: Backends,
): Planning<Needs> {
  const nodePorts = listeners.map(({ backendPort }) => backendPort);
  return needsFromGroup(context, groups, backends, nodePorts, probedPort(healthCheck?.target));
}

function probedPort(target = ''): number | undefined {
  return Number(/:(\d+)/.exec(target)?.[1]) || undefined;
}
