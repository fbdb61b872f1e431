import type { IpFamily } from '../model/resources.ts';

/** How a cloud's machines are recognised, labelled and routed to. A label that is absent is not written. */
export interface NodeProfile {
  readonly providerIdSchemes: readonly string[];
  /** Both clouds write `aws://` and share region names, so only the ID's shape tells whose it is. */
  readonly ownInstanceId: RegExp;
  /** The tag in which installers record the name of an instance's Node. */
  readonly nameTag?: string;
  readonly hasFargate: boolean;
  /** Whether, while a zone is down, instances can be read only by a list of IDs that all lie elsewhere. */
  readonly needsIdsInZoneOutage: boolean;
  readonly networkLabel?: string;
  readonly roles?: { readonly tagPrefix: string; readonly labelPrefix: string };
  readonly zoneIdLabel?: string;
  /** Followed by the layer's number, counted from 1. */
  readonly networkLayerLabelPrefix?: string;
  /** Labels whose values are available only from a machine's own metadata service, with the path for each. */
  readonly placementLabels: Readonly<Record<string, string>>;
  readonly routeFamilies: readonly IpFamily[];
}

export const awsNodes: NodeProfile = {
  providerIdSchemes: ['aws'],
  ownInstanceId: /^i-[0-9a-f]{17}$/,
  hasFargate: true,
  needsIdsInZoneOutage: true,
  zoneIdLabel: 'topology.k8s.aws/zone-id',
  networkLayerLabelPrefix: 'topology.k8s.aws/network-node-layer-',
  placementLabels: {},
  routeFamilies: ['ipv4', 'ipv6'],
};

export const outscaleNodes: NodeProfile = {
  providerIdSchemes: ['aws', 'osc'],
  ownInstanceId: /^i-[0-9a-f]{8}$/,
  nameTag: 'OscK8sNodeName',
  hasFargate: false,
  needsIdsInZoneOutage: false,
  networkLabel: 'topology.outscale.com/net',
  roles: { tagPrefix: 'OscK8sRole/', labelPrefix: 'role.outscale.com/' },
  placementLabels: {
    'topology.outscale.com/cluster': 'placement/cluster',
    'topology.outscale.com/server': 'placement/server',
  },
  routeFamilies: ['ipv4'],
};
