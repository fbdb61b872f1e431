import { INITIAL_TARGET_ATTRIBUTES } from '../../cloud/model/defaults.ts';
import type { NetworkBalancer } from '../../cloud/model/network-balancers.ts';
import type { Difference } from '../adoption/inherit.ts';
import { encodeHealthCheck } from '../adoption/state-codec.ts';
import type { PlanContext } from '../plan/context.ts';
import type { SettingName } from '../spec/annotations.ts';
import { differingProbeSettings } from '../spec/probe.ts';
import type { ListenerSpec, NetworkSpec } from './spec.ts';
import { targetGroupFor } from './target-groups.ts';

// The ways in which the Go controller leaves a sound NLB differently from us.

export function* diffNetwork(
  context: PlanContext,
  spec: NetworkSpec,
  live: NetworkBalancer,
): Iterable<Difference<NetworkSpec>> {
  const { settings } = context;
  if (live.dualStack !== spec.dualStack) {
    yield {
      field: 'dual stack',
      observed: live.dualStack,
      desired: settings.ipAddressType ?? spec.dualStack,
      isPredecessorsWay: !settings.ipAddressType,
      accept: (desired) => ({ ...desired, dualStack: live.dualStack }),
      notice: `The balancer keeps the IP families that it was taken over with: set ${settings.keyOf('ipAddressType')} to choose.`,
    };
  }
  const addresses = live.mappings.map(({ address }) => address);
  if (!spec.addresses && addresses.some((address) => address !== undefined)) {
    const accept = (desired: NetworkSpec): NetworkSpec => ({ ...desired, keepsAddresses: true });
    yield { field: 'addresses', observed: addresses, desired: null, isPredecessorsWay: true, accept };
  }
  for (const listener of spec.listeners) {
    for (const difference of diffListener(context, listener, live)) {
      const accept = (each: ListenerSpec): ListenerSpec =>
        each.port === listener.port ? difference.accept(each) : each;
      yield {
        ...difference,
        accept: (desired) => ({ ...desired, listeners: desired.listeners.map(accept) }),
      };
    }
  }
}

function* diffListener(
  { settings, observed }: PlanContext,
  wanted: ListenerSpec,
  live: NetworkBalancer,
): Iterable<Difference<ListenerSpec>> {
  // It leaves a policy in place once its annotation is gone.
  const present = observed.listeners.get(live.arn)?.find(({ port }) => port === wanted.port);
  if (present?.protocol === wanted.protocol && present.tlsPolicy !== wanted.tlsPolicy) {
    yield {
      field: 'TLS policy',
      observed: present.tlsPolicy,
      desired: [wanted.port, wanted.tlsPolicy],
      isPredecessorsWay: !settings.tlsPolicy,
      accept: (listener) => ({ ...listener, tlsPolicy: present.tlsPolicy }),
    };
  }

  // It leaves the probe's timeout to the cloud, and probes a UDP port itself.
  const group = targetGroupFor(observed, live, wanted);
  const differing = differingProbeSettings(group?.healthCheck, wanted.healthCheck);
  const probesUdp =
    wanted.protocol === 'UDP' && group?.healthCheck.port === 'traffic-port' && !settings.healthPort;
  const isTheirWay = (setting: SettingName): boolean =>
    setting === 'healthPort' ? probesUdp : setting === 'healthTimeout' && !settings.healthTimeout;
  if (group && differing.length > 0) {
    yield {
      field: 'health check',
      observed: encodeHealthCheck(group.healthCheck),
      // Naming the port that we would choose anyway must end the difference.
      desired: probesUdp
        ? [encodeHealthCheck(wanted.healthCheck), 'UDP']
        : encodeHealthCheck(wanted.healthCheck),
      isPredecessorsWay: differing.every(isTheirWay),
      notice: probesUdp
        ? `No probe of UDP port ${wanted.port} can pass, so dead Nodes get traffic too: set ${settings.keyOf('healthPort')} to ${wanted.healthCheck.port}.`
        : undefined,
      accept: (listener) => ({ ...listener, healthCheck: group.healthCheck }),
    };
  }

  // It resets no attribute, and people set them by hand.
  for (const [key, initial] of INITIAL_TARGET_ATTRIBUTES) {
    const value = observed.networkAttributes.get(group?.arn ?? '')?.get(key);
    if (wanted.targetAttributes.has(key) || value === undefined || value === initial) continue;
    yield {
      field: key,
      observed: value,
      desired: null,
      isPredecessorsWay: true,
      isAttribute: true,
      accept: (listener) => ({
        ...listener,
        targetAttributes: new Map(listener.targetAttributes).set(key, value),
      }),
    };
  }
}
