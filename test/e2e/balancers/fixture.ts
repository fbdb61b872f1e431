import assert from 'node:assert/strict';
import { keyOf } from '../../../sandbox/control-plane/objects.ts';
import { createWorld, eventually, FAST_SWEEPS, readyConditionOf } from '../../support/rig.ts';
import { afterTest } from '../../support/teardown.ts';

const SERVICE_TAG = 'kubernetes.io/service-name';

/** Annotations by their short names. `null` removes one in a patch. */
export function annotated(settings, cloud = 'aws') {
  return Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [
      name.includes('/') ? name : `service.beta.kubernetes.io/${cloud}-load-balancer-${name}`,
      value,
    ]),
  );
}

/** A TCP rule as the emulated cloud stores it. */
export function tcp(port, source) {
  return { protocol: 'tcp', fromPort: port, toPort: port, source };
}

/** A group's rules in short, sorted: `tcp 80 0.0.0.0/0`, `all sg-1`. */
export function rulesOf({ rules }) {
  const short = ({ protocol, fromPort, source }) =>
    protocol === '-1' ? `all ${source}` : `${protocol} ${fromPort} ${source}`;
  return rules.map(short).sort();
}

export function nodePortOf(service, index = 0) {
  return service.spec.ports[index].nodePort;
}

/** A world with two Nodes. The controller is not started, so that a test can seed the cloud first. */
export async function createBalancingWorld(options) {
  const world = await createWorld(options);
  const { state } = world.cloud;
  const nodes = [await world.joinNode({ tainted: false }), await world.joinNode({ tainted: false })];
  const taggedFor = (resources, key) =>
    [...resources.values()].filter(
      ({ tags }) => tags[SERVICE_TAG] === (key.includes('/') ? key : `default/${key}`),
    );
  const balancersOf = (key = 'web') => [
    ...taggedFor(state.balancers, key),
    ...taggedFor(state.networkBalancers, key),
  ];

  return Object.assign(world, {
    nodes,
    balancersOf,
    groupsOf: (key = 'web') => taggedFor(state.groups, key),
    targetGroupsOf: (key = 'web') => taggedFor(state.targetGroups, key),

    /** The Service's one balancer. */
    balancerOf(key = 'web') {
      const balancers = balancersOf(key);
      assert.equal(balancers.length, 1, `${key} has ${balancers.length} balancers`);
      return balancers[0];
    },

    startSweeping: ({ args = [], ...launch } = {}) =>
      world.start({ ...launch, args: [FAST_SWEEPS, ...args] }),

    /** Creates a Service and waits until it is ready. */
    async serve({ settings = {}, ...service } = {}) {
      return world.ready(keyOf(await world.createService({ annotations: annotated(settings), ...service })));
    },

    /** Creates a Service, and waits until it is not ready for this reason. Gives the message. */
    async refused(reason, { settings = {}, ...service } = {}) {
      const created = await world.createService({ annotations: annotated(settings), ...service });
      return world.notReady(reason, keyOf(created));
    },

    /** A group that a user made in the cluster's network. */
    addGroup: (seed = {}) => world.cloud.addGroup({ vpcId: world.cluster.vpc.id, ...seed }),

    /** Says, as the EndpointSlice controller would, that the Service's pods now run on these Nodes. */
    async placePods(hosts, name = 'web') {
      const path = '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices';
      const labels = { [SERVICE_TAG]: name };
      const endpoints = hosts.map((host, index) => ({
        addresses: [`100.96.0.${index + 1}`],
        nodeName: host.name,
      }));
      const clear = () => world.kube.request('DELETE', `${path}?labelSelector=${SERVICE_TAG}=${name}`);
      await clear();
      afterTest(clear);
      await world.kube.request('POST', path, {
        metadata: { name, labels },
        addressType: 'IPv4',
        endpoints,
      });
    },

    setRanges: (loadBalancerSourceRanges, key = 'web') =>
      world.kube.patch('services', key, { spec: { loadBalancerSourceRanges } }),

    /** Records the reason whenever a client cannot connect after a write, from now on. */
    watchPath(address, port, sourceIp) {
      const outages = [];
      world.cloud.onCall(({ write, action }) => {
        const obstacle = write && world.cloud.obstacle(address, port, sourceIp);
        if (obstacle) outages.push(`after ${action}: ${obstacle}`);
      });
      return outages;
    },

    /** Deletes the Service without waiting for a controller to clean up. */
    async forceOut(name = 'web') {
      await world.kube.patch('services', name, { metadata: { finalizers: null } });
      await world.kube.delete('services', name);
    },

    /** Fails if a whole sweep from now writes anything. */
    async assertAtRest() {
      world.takeWrites();
      await world.sweeps();
      assert.deepEqual(world.takeWrites(), []);
    },

    annotate: (settings, key = 'web') =>
      world.kube.patch('services', key, { metadata: { annotations: annotated(settings) } }),

    /** Waits until the condition is False for this reason, and gives its message. */
    notReady: (reason, key = 'web') =>
      eventually(async () => {
        const condition = readyConditionOf(await world.kube.service(key));
        assert.deepEqual([condition?.status, condition?.reason], ['False', reason], condition?.message);
        return condition.message;
      }),

    /** Waits until BackendsHealthy has this status and reason, and gives its message. */
    healthIs: (status, reason, key = 'web') =>
      eventually(async () => {
        const { conditions = [] } = (await world.kube.service(key)).status;
        const condition = conditions.find(({ type }) => type === 'BackendsHealthy');
        assert.deepEqual([condition?.status, condition?.reason], [status, reason], condition?.message);
        return condition.message;
      }),

    /** Waits for an event with this reason, and gives the messages of all such. */
    eventsOf: (service, reason) =>
      eventually(async () => {
        const events = await world.kube.events(service);
        const messages = events.filter((event) => event.reason === reason).map(({ message }) => message);
        assert.ok(messages.length > 0, `no ${reason} among ${events.map((event) => event.reason).join()}`);
        return messages.join('\n');
      }),

    /** All that a controller could leave behind, to compare before and after. */
    inventory: () =>
      structuredClone({
        balancers: [...state.balancers.keys(), ...state.networkBalancers.keys()],
        targetGroups: [...state.targetGroups.keys()],
        groups: [...state.groups.values()].map(({ id, rules, tags }) => ({ id, rules, tags })),
      }),

    /** The actions of the writes that the cloud has seen since this was last asked. */
    takeWrites() {
      const actions = world.cloud.writes().map(({ action }) => action);
      world.cloud.calls.length = 0;
      return actions;
    },
  });
}
