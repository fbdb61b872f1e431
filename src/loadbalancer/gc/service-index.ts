import type { CloudInfo } from '../../cloud/cloud.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import type { CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { entriesInStatus } from '../adoption/state-codec.ts';
import { namesBalancer } from '../observe/find-owned.ts';
import { childPrefix, cutName, derivedNames, MAX_NAME_LENGTH } from '../observe/names.ts';
import { FINALIZER, isManagedElsewhere } from '../spec/mode.ts';
import { peekSettings } from '../spec/settings.ts';

/** Some installers tag the balancer of the Kubernetes API for this Service. */
const API_SERVICE = 'default/kubernetes';

/** All that the cluster's Services have, ask for or are about to get, indexed so that each question is cheap. */
export class ServiceIndex {
  /** Balancer names that a Service has or would be given. */
  readonly balancerNames = new Set<string>();
  /** Of the names of target groups and of NLBs' groups. */
  readonly childPrefixes = new Set<string>();
  /** The ports on the Nodes that some Service's NLB forwards to or probes. */
  readonly networkPorts = new Set<number>();
  /** Without namespaces, the Services that have no address yet. Their rules and groups come first. */
  readonly unfinished = new Set<string>();
  readonly #keys = new Set([API_SERVICE]);
  readonly #types = new Map<string, string>();
  readonly #addresses = new Set<string>();
  /** Of the balancers that are ours to keep. */
  readonly #ownAddresses: string[] = [];
  readonly #storedEntries = new Set<string>();
  readonly #namesShowingOnlyIps = new Set<string>();
  readonly #groupReferences = new Set<string>();

  constructor(
    private readonly cloud: CloudInfo,
    services: readonly Service[],
  ) {
    for (const service of services) {
      const { metadata, spec, status } = service;
      for (const entry of entriesInStatus(service)) this.#storedEntries.add(entry);
      this.#types.set(keyOf(service), spec.type);
      for (const { hostname, ip } of status.loadBalancer.ingress) {
        for (const address of [hostname, ip]) if (address) this.#addresses.add(address.toLowerCase());
        if (!hostname) this.#namesShowingOnlyIps.add(metadata.name);
      }
      if (spec.type === 'LoadBalancer' || metadata.finalizers.includes(FINALIZER)) this.#note(service);
    }
  }

  /** Whether no Service wants a balancer at all. */
  get isEmpty(): boolean {
    return this.#keys.size === 1;
  }

  /** Why the Service with this `namespace/name` needs nothing, or undefined if it may need something. */
  whyGone(key: string): string | undefined {
    if (this.#keys.has(key) || !/^[^/]+\/[^/]+$/.test(key)) return undefined;
    const type = this.#types.get(key);
    return type === undefined ? `the Service ${key} does not exist` : `the Service ${key} is of type ${type}`;
  }

  /** Whether a Service's status has the balancer, as an address or in its stored state. */
  shows(balancer: AnyBalancer, snapshot: CloudSnapshot): boolean {
    return (
      addressesOf(balancer, snapshot).some((address) => this.#addresses.has(address)) ||
      namesBalancer(this.#storedEntries, balancer)
    );
  }

  /** Whether every Service has an address, and each of those is one of these balancers'. */
  areAllServedBy(balancers: readonly AnyBalancer[], snapshot: CloudSnapshot): boolean {
    const listed = new Set(balancers.flatMap((balancer) => addressesOf(balancer, snapshot)));
    return this.unfinished.size === 0 && this.#ownAddresses.every((address) => listed.has(address));
  }

  /** For a balancer that names its Service without the namespace: whether a Service of that name may be it. */
  mayBeNamedBy(serviceName: string, { name }: AnyBalancer, { addresses }: CloudSnapshot): boolean {
    const isUnknowable = this.#namesShowingOnlyIps.has(serviceName) && !addresses?.has(name);
    return isUnknowable || this.unfinished.has(serviceName) || this.balancerNames.has(name);
  }

  refersTo({ id, name, tags }: SecurityGroup): boolean {
    return [id, name, tags.get('Name')].some((word) => this.#groupReferences.has(word?.toLowerCase() ?? ''));
  }

  #note(service: Service): void {
    const { config, profile } = this.cloud;
    const { metadata, spec, status } = service;
    const settings = peekSettings(service, profile.balancing);
    const {
      names = [],
      nameLength = MAX_NAME_LENGTH,
      securityGroups = [],
      extraSecurityGroups = [],
    } = settings;
    this.#keys.add(keyOf(service));
    this.childPrefixes.add(childPrefix(service));
    for (const name of [...derivedNames(service, profile.balancing), ...names])
      this.balancerNames.add(cutName(name, nameLength));
    for (const word of [...securityGroups, ...extraSecurityGroups])
      this.#groupReferences.add(word.toLowerCase());
    if (status.loadBalancer.ingress.length === 0 && spec.loadBalancerClass === undefined)
      this.unfinished.add(metadata.name);
    if (!isManagedElsewhere(service, profile.balancing))
      this.#ownAddresses.push(
        ...status.loadBalancer.ingress.flatMap(({ hostname, ip }) => hostname?.toLowerCase() ?? ip ?? []),
      );

    if (settings.type !== 'nlb') return;
    const sharedPort = config.healthProbeMode === 'Shared' ? config.sharedProbePort : undefined;
    const probed = [spec.healthCheckNodePort, settings.healthPort, sharedPort];
    for (const port of [...spec.ports.map(({ nodePort }) => nodePort), ...probed])
      if (typeof port === 'number') this.networkPorts.add(port);
  }
}

function addressesOf({ name, dnsName }: AnyBalancer, { addresses }: CloudSnapshot): string[] {
  const { publicIp, privateIp } = addresses?.get(name) ?? {};
  return [dnsName.toLowerCase(), publicIp, privateIp].filter((address) => address !== undefined);
}
