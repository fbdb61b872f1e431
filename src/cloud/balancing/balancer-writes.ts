import type { Context } from '../../base/context.ts';
import { chunks, unique, without } from '../../base/lists.ts';
import { type CloudError, hasCode, ignoring, isCloudError } from '../calls/cloud-error.ts';
import { isolating, type Rejected } from '../calls/isolate.ts';
import { INITIAL_ATTRIBUTES, PROXY_POLICY } from '../model/defaults.ts';
import type {
  Attributes,
  Balancer,
  BalancerSpec,
  HealthCheck,
  Listener,
  Policy,
  TagChange,
} from '../model/resources.ts';
import { changeTags, toWireTags, withTags } from '../model/tags.ts';
import { type Balancers, NO_SUCH_BALANCER } from './balancers.ts';
import { type Elb, toWireAttributes, toWireHealthCheck, toWireListener } from './elb.ts';
import type { Oapi } from './oapi.ts';

const INSTANCES_PER_CALL = 200;

/** Each write to a classic balancer, with what it changes in the inventory. */
export class BalancerWrites {
  constructor(
    private readonly elb: Elb,
    private readonly oapi: Oapi | undefined,
    private readonly balancers: Balancers,
    private readonly vpcId: string | undefined,
  ) {}

  async create(ctx: Context, spec: BalancerSpec, publicIp?: string): Promise<void> {
    const { listing } = this.balancers;
    const dnsName = await listing.writing(
      publicIp !== undefined && this.oapi
        ? this.oapi.createBalancer(ctx, spec, publicIp)
        : this.#create(ctx, spec),
    );
    const created: Balancer = {
      ...spec,
      kind: 'classic',
      dnsName,
      vpcId: spec.subnetIds.length > 0 ? this.vpcId : undefined,
      instanceIds: [],
      policyNames: [],
      stickinessPolicyNames: [],
      listenerPolicies: new Map(),
      backendPolicies: new Map(),
    };
    listing.record(spec.name, (seen) => (seen?.dnsName === dnsName ? withTags(seen, spec.tags) : created));
    this.balancers.attributes.start(dnsName, INITIAL_ATTRIBUTES);
  }

  async #create(ctx: Context, spec: BalancerSpec): Promise<string> {
    const { DNSName = '' } = await this.elb(ctx, 'CreateLoadBalancer', {
      LoadBalancerName: spec.name,
      Listeners: spec.listeners.map(toWireListener),
      Tags: toWireTags(spec.tags),
      ...(spec.scheme === 'internal' && { Scheme: spec.scheme }),
      ...(spec.subnetIds.length > 0
        ? { Subnets: [...spec.subnetIds], SecurityGroups: [...spec.groupIds] }
        : { AvailabilityZones: [...spec.zones] }),
    });
    return DNSName;
  }

  async delete(ctx: Context, name: string): Promise<void> {
    const { listing } = this.balancers;
    const dnsName = listing.items.get(name)?.dnsName;
    await listing.writing(
      this.elb(ctx, 'DeleteLoadBalancer', { LoadBalancerName: name }).catch(ignoring(NO_SUCH_BALANCER)),
    );
    listing.record(name, (seen) => (seen?.dnsName === dnsName ? undefined : seen));
  }

  retag(ctx: Context, name: string, change: TagChange): Promise<void> {
    const LoadBalancerNames = [name];
    this.balancers.listing.invalidateTags(LoadBalancerNames);
    return changeTags(change, {
      set: (tags) =>
        this.#update(name, this.elb(ctx, 'AddTags', { LoadBalancerNames, Tags: toWireTags(tags) }), (seen) =>
          withTags(seen, tags),
        ),
      remove: (keys) =>
        this.#update(
          name,
          this.elb(ctx, 'RemoveTags', { LoadBalancerNames, Tags: keys.map((Key) => ({ Key })) }),
          (seen) => withTags(seen, new Map(), keys),
        ),
    });
  }

  addListeners(ctx: Context, name: string, listeners: readonly Listener[]): Promise<void> {
    const input = { LoadBalancerName: name, Listeners: listeners.map(toWireListener) };
    return this.#update(name, this.elb(ctx, 'CreateLoadBalancerListeners', input), (seen) => ({
      listeners: [...without(seen.listeners, listeners, ({ port }) => port), ...listeners],
    }));
  }

  removeListeners(ctx: Context, name: string, ports: readonly number[]): Promise<void> {
    const input = { LoadBalancerName: name, LoadBalancerPorts: [...ports] };
    return this.#update(name, this.elb(ctx, 'DeleteLoadBalancerListeners', input), (seen) => ({
      listeners: seen.listeners.filter(({ port }) => !ports.includes(port)),
      listenerPolicies: new Map([...seen.listenerPolicies].filter(([port]) => !ports.includes(port))),
    }));
  }

  setCertificate(ctx: Context, name: string, port: number, certificate: string): Promise<void> {
    const input = { LoadBalancerName: name, LoadBalancerPort: port, SSLCertificateId: certificate };
    return this.#update(name, this.elb(ctx, 'SetLoadBalancerListenerSSLCertificate', input), (seen) => ({
      listeners: seen.listeners.map((listener) =>
        listener.port === port ? { ...listener, certificate } : listener,
      ),
    }));
  }

  createPolicy(ctx: Context, name: string, policy: Policy): Promise<void> {
    const call = this.elb(ctx, 'CreateLoadBalancerPolicy', {
      LoadBalancerName: name,
      PolicyName: policy.name,
      PolicyTypeName: policy.type,
      PolicyAttributes: Object.entries(policy.attributes).map(([AttributeName, AttributeValue]) => ({
        AttributeName,
        AttributeValue,
      })),
    });
    return this.#update(name, call.catch(ignoring('DuplicatePolicyName')), (seen) => ({
      policyNames: unique([...seen.policyNames, policy.name]),
    }));
  }

  setListenerPolicies(
    ctx: Context,
    name: string,
    port: number,
    policyNames: readonly string[],
  ): Promise<void> {
    const input = { LoadBalancerName: name, LoadBalancerPort: port, PolicyNames: [...policyNames] };
    return this.#update(name, this.elb(ctx, 'SetLoadBalancerPoliciesOfListener', input), (seen) => ({
      listenerPolicies: new Map(seen.listenerPolicies).set(port, policyNames),
    }));
  }

  setBackendPolicies(
    ctx: Context,
    name: string,
    port: number,
    policyNames: readonly string[],
  ): Promise<void> {
    const input = { LoadBalancerName: name, InstancePort: port, PolicyNames: [...policyNames] };
    return this.#update(name, this.elb(ctx, 'SetLoadBalancerPoliciesForBackendServer', input), (seen) => {
      // LBU may report a backend port's policies on its listeners instead.
      const listenerPolicies = new Map(seen.listenerPolicies);
      for (const listener of seen.listeners.filter(({ backendPort }) => backendPort === port)) {
        const others = listenerPolicies.get(listener.port)?.filter((policy) => policy !== PROXY_POLICY.name);
        listenerPolicies.set(listener.port, others ?? []);
      }
      return { listenerPolicies, backendPolicies: new Map(seen.backendPolicies).set(port, policyNames) };
    });
  }

  setHealthCheck(ctx: Context, name: string, healthCheck: HealthCheck): Promise<void> {
    const input = { LoadBalancerName: name, HealthCheck: toWireHealthCheck(healthCheck) };
    return this.#update(name, this.elb(ctx, 'ConfigureHealthCheck', input), () => ({ healthCheck }));
  }

  async setAttributes(ctx: Context, name: string, changed: Attributes): Promise<void> {
    const dnsName = this.balancers.listing.items.get(name)?.dnsName ?? '';
    const input = { LoadBalancerName: name, LoadBalancerAttributes: toWireAttributes(changed) };
    const call = this.balancers.listing.writing(this.elb(ctx, 'ModifyLoadBalancerAttributes', input));
    await this.balancers.attributes.update(dnsName, call, (known) => ({ ...known, ...changed }));
  }

  setGroups(ctx: Context, name: string, groupIds: readonly string[]): Promise<void> {
    const SecurityGroups = [...groupIds];
    const call = this.oapi
      ? this.oapi.setGroups(ctx, name, groupIds)
      : this.elb(ctx, 'ApplySecurityGroupsToLoadBalancer', { LoadBalancerName: name, SecurityGroups });
    return this.#update(name, call, () => ({ groupIds }));
  }

  attachSubnet(ctx: Context, name: string, subnetId: string, zone: string): Promise<void> {
    const input = { LoadBalancerName: name, Subnets: [subnetId] };
    return this.#update(name, this.elb(ctx, 'AttachLoadBalancerToSubnets', input), (seen) => ({
      subnetIds: unique([...seen.subnetIds, subnetId]),
      zones: unique([...seen.zones, zone]),
    }));
  }

  detachSubnet(ctx: Context, name: string, subnetId: string, zone: string): Promise<void> {
    const input = { LoadBalancerName: name, Subnets: [subnetId] };
    return this.#update(name, this.elb(ctx, 'DetachLoadBalancerFromSubnets', input), (seen) => ({
      subnetIds: without(seen.subnetIds, [subnetId]),
      zones: without(seen.zones, [zone]),
    }));
  }

  /** Returns the instances that the cloud would not take. The others are registered all the same. */
  async register(ctx: Context, name: string, instanceIds: readonly string[]): Promise<Rejected<string>[]> {
    const send = (ids: readonly string[]): Promise<void> =>
      this.#update(
        name,
        this.elb(ctx, 'RegisterInstancesWithLoadBalancer', instancesOf(name, ids)),
        (seen) => ({
          instanceIds: [...new Set([...seen.instanceIds, ...ids])],
        }),
      );
    const blamesAnInstance = (error: unknown): error is CloudError =>
      isCloudError(error, 'invalid', 'not-found') && !hasCode(error, NO_SUCH_BALANCER);
    const rejected: Rejected<string>[] = [];
    for (const ids of chunks(instanceIds, INSTANCES_PER_CALL)) {
      rejected.push(...(await isolating(ids, send, blamesAnInstance)));
    }
    return rejected;
  }

  async deregister(ctx: Context, name: string, instanceIds: readonly string[]): Promise<void> {
    const notRegistered = (error: unknown): error is CloudError => hasCode(error, 'InvalidInstance');
    const send = (ids: readonly string[]): Promise<void> => {
      const call = this.elb(ctx, 'DeregisterInstancesFromLoadBalancer', instancesOf(name, ids));
      return this.#update(
        name,
        ids.length === 1 ? call.catch(ignoring('InvalidInstance')) : call,
        (seen) => ({
          instanceIds: without(seen.instanceIds, ids),
        }),
      );
    };
    for (const ids of chunks(instanceIds, INSTANCES_PER_CALL)) await isolating(ids, send, notRegistered);
  }

  #update(
    name: string,
    write: Promise<unknown>,
    change: (seen: Balancer) => Partial<Balancer>,
  ): Promise<void> {
    return this.balancers.listing.update(name, write, (seen) => ({ ...seen, ...change(seen) }));
  }
}

function instancesOf(
  name: string,
  ids: readonly string[],
): { LoadBalancerName: string; Instances: { InstanceId: string }[] } {
  return { LoadBalancerName: name, Instances: ids.map((InstanceId) => ({ InstanceId })) };
}
