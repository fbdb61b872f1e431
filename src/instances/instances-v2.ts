import type { Context } from '../base/context.ts';
import { UserError } from '../base/errors.ts';
import { isCapabilityOff } from '../cloud/calls/cloud-error.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { parseFargateId, providerIdOf } from '../cloud/identity/provider-id.ts';
import { CACHED, FRESH } from '../cloud/inventory/list-cache.ts';
import { locate, type Location, preferringRecent } from '../cloud/locate.ts';
import type { Instance } from '../cloud/model/resources.ts';
import {
  cluesOf,
  hasTaint,
  isReady,
  type Node,
  type NodeAddress,
  UNINITIALIZED_TAINT,
} from '../kube/objects.ts';
import { fargateAddresses, instanceAddresses } from './addresses.ts';
import type { ExtraLabel } from './extra-labels.ts';
import { additionalLabels, type DesiredLabels, type StandardFacts } from './labels.ts';

/** How soon a zone that the cloud did not list is asked for again. */
const UNKNOWN_ZONE_MS = 10 * 60_000;

export interface InstanceMetadata extends StandardFacts {
  readonly providerID: string;
  readonly nodeAddresses: readonly NodeAddress[];
  readonly additionalLabels: DesiredLabels;
}

/** Only `terminated` proves that an instance is gone: an `unlisted` one may be new, or hidden from us. */
export type Existence = 'exists' | 'terminated' | 'unlisted';

/**
 * The three questions that Kubernetes asks a cloud about a Node. A lookup without a clear answer throws,
 * with a UserError if the Node matches no instance. Concurrent lookups share one read.
 */
export class InstancesV2 {
  constructor(
    private readonly cloud: Cloud,
    private readonly extraLabels: readonly ExtraLabel[] = [],
  ) {}

  async instanceExists(ctx: Context, node: Node, maxAgeMs: number): Promise<Existence> {
    const instance = instanceAt(await this.#locate(ctx, node, maxAgeMs));
    if (!instance) return 'unlisted';
    return instance.state === 'terminated' ? 'terminated' : 'exists';
  }

  async instanceShutdown(ctx: Context, node: Node, maxAgeMs: number): Promise<boolean> {
    return instanceAt(await this.#locate(ctx, node, maxAgeMs))?.state === 'stopped';
  }

  /** Without `maxAgeMs`, a recent read will do if it shows the instance running. */
  async instanceMetadata(ctx: Context, node: Node, maxAgeMs?: number): Promise<InstanceMetadata> {
    const lookUp = (ageMs: number): Promise<Location> => this.#locate(ctx, node, ageMs);
    const instance = instanceAt(
      await (maxAgeMs === undefined ? preferringRecent(ctx, lookUp) : lookUp(maxAgeMs)),
    );
    const { profile, config, region } = this.cloud;
    if (!instance || instance.state === 'terminated') {
      throw new UserError(
        instance
          ? `This Node's instance ${instance.id} is terminated.`
          : `${profile.title} lists no instance for providerID ${node.spec.providerID ?? ''} in ${region}. ` +
              'Check that the controller runs with the account and region of this Node.',
        'InstanceNotFound',
      );
    }

    const isFargate = this.#fargateIpOf(node) !== undefined;
    const [zoneId, networkLayers] = await Promise.all([
      this.#zoneIdOf(ctx, node, instance),
      isFargate ? [] : this.#networkLayersOf(ctx, node, instance, maxAgeMs === FRESH),
    ]);
    const addresses = isFargate
      ? fargateAddresses(instance)
      : instanceAddresses(instance, config.nodeIpFamilies);
    // A stopped instance has no public address. If its Node is at work, the read is older than the restart.
    const isOutdated = instance.state !== 'running' && isReady(node) && !hasTaint(node, UNINITIALIZED_TAINT);
    const machine = { instance, region, zoneId, networkLayers };
    return {
      providerID: node.spec.providerID ?? providerIdOf(instance),
      instanceType: instance.type,
      zone: instance.zone,
      region,
      nodeAddresses: isOutdated ? [] : addresses,
      additionalLabels: additionalLabels(machine, node.metadata.labels, profile.nodes, this.extraLabels),
    };
  }

  /** Reads these Nodes' instances afresh and in bulk, and counts those that the cloud lists. */
  async countListed(ctx: Context, nodes: readonly Node[]): Promise<number> {
    const fargateIps = nodes.flatMap((node) => this.#fargateIpOf(node) ?? []);
    const clues = nodes.map(cluesOf);
    const [locationOf, onFargate] = await Promise.all([
      locate(ctx, this.cloud, clues, FRESH),
      // This needs a separate permission, and a denial must not block the other Nodes.
      this.cloud.inventory.fargateMachines.byId(ctx, fargateIps, FRESH).catch(() => new Map()),
    ]);
    return clues.filter((each) => locationOf(each).kind === 'found').length + onFargate.size;
  }

  async #locate(ctx: Context, node: Node, maxAgeMs: number): Promise<Location> {
    const ip = this.#fargateIpOf(node);
    if (ip === undefined) {
      const clues = cluesOf(node);
      return (await locate(ctx, this.cloud, [clues], maxAgeMs))(clues);
    }
    const instance = (await this.cloud.inventory.fargateMachines.byId(ctx, [ip], maxAgeMs)).get(ip);
    return instance ? { kind: 'found', instance } : { kind: 'absent', instanceId: ip };
  }

  #fargateIpOf({ spec: { providerID = '' } }: Node): string | undefined {
    return this.cloud.profile.nodes.hasFargate ? parseFargateId(providerID)?.ip : undefined;
  }

  async #zoneIdOf(ctx: Context, node: Node, { zone }: Instance): Promise<string | undefined> {
    const { zoneIdLabel } = this.cloud.profile.nodes;
    const { zoneIds } = this.cloud.inventory;
    if (zoneIdLabel === undefined) return undefined;
    // An instance never leaves its zone.
    if (zoneIdLabel in node.metadata.labels) return zoneIds.items.get(zone);
    if (this.cloud.inventory.capabilities().get('zone-ids')?.state === 'off') return undefined;
    const read = zoneIds
      .read(ctx, zoneIds.items.has(zone) ? CACHED : UNKNOWN_ZONE_MS)
      .catch((error: unknown) => {
        if (!isCapabilityOff(error)) throw error;
        return undefined;
      });
    return (await neededOnlyToInitialize(node, read))?.get(zone);
  }

  async #networkLayersOf(
    ctx: Context,
    node: Node,
    instance: Instance,
    mayHaveMoved: boolean,
  ): Promise<readonly string[]> {
    const { profile, config, inventory } = this.cloud;
    const prefix = profile.nodes.networkLayerLabelPrefix;
    if (prefix === undefined || (`${prefix}1` in node.metadata.labels && !mayHaveMoved)) return [];
    const isExpected = config.topologyInstanceTypePattern.test(instance.type);
    // The call is slow and rate-limited, so other types are looked up after their Nodes are initialised.
    if (!isExpected && hasTaint(node, UNINITIALIZED_TAINT)) return [];
    return (await neededOnlyToInitialize(node, inventory.topology.layersOf(ctx, instance, isExpected))) ?? [];
  }
}

function instanceAt(location: Location): Instance | undefined {
  if (location.kind !== 'unmatched') return location.kind === 'found' ? location.instance : undefined;
  throw new UserError(
    `No instance matches this Node: ${location.why}. Register it with the kubelet's --provider-id=aws:///<zone>/<instance ID>.`,
    'InstanceNotFound',
  );
}

/** A failure blocks initialisation, since pods need the topology labels. After that it is ignored. */
function neededOnlyToInitialize<T>(node: Node, lookup: Promise<T>): Promise<T | undefined> {
  return hasTaint(node, UNINITIALIZED_TAINT) ? lookup : lookup.catch(() => undefined);
}
