import type { Instance } from '../cloud/model/resources.ts';
import type { NodeProfile } from '../cloud/profiles/nodes.ts';
import type { ExtraLabel } from './extra-labels.ts';

type Labels = Readonly<Record<string, string>>;

/** As in a merge patch: `null` removes a label, and one that is not named is left alone. */
export type DesiredLabels = Readonly<Record<string, string | null>>;

const STANDARD_LABELS = [
  { fact: 'instanceType', ga: 'node.kubernetes.io/instance-type', beta: 'beta.kubernetes.io/instance-type' },
  { fact: 'zone', ga: 'topology.kubernetes.io/zone', beta: 'failure-domain.beta.kubernetes.io/zone' },
  { fact: 'region', ga: 'topology.kubernetes.io/region', beta: 'failure-domain.beta.kubernetes.io/region' },
] as const;

const INSTANCE_GROUP_LABEL = 'kops.k8s.io/instancegroup';
const INSTANCE_GROUP_TAGS = [INSTANCE_GROUP_LABEL, 'KopsInstanceGroup'];

export type StandardFacts = Readonly<Record<(typeof STANDARD_LABELS)[number]['fact'], string>>;

export interface Machine {
  readonly instance: Instance;
  readonly region: string;
  readonly zoneId?: string;
  /** Empty when it has none, or when the cloud was not asked. */
  readonly networkLayers: readonly string[];
}

export function standardLabels(facts: StandardFacts): DesiredLabels {
  const known = STANDARD_LABELS.filter(({ fact }) => facts[fact] !== '');
  return Object.fromEntries(
    known.flatMap(({ fact, ga, beta }) => [ga, beta].map((key) => [key, facts[fact]])),
  );
}

export function hasStandardLabel(labels: Labels): boolean {
  return STANDARD_LABELS.some(({ ga, beta }) => ga in labels || beta in labels);
}

/** Older kubelets and tools write only the beta labels. */
export function copiesOfBetaLabels(labels: Labels): DesiredLabels {
  const copies: Record<string, string> = {};
  for (const { ga, beta } of STANDARD_LABELS) if (labels[beta] !== undefined) copies[ga] = labels[beta];
  return copies;
}

/** What the cloud and the operator add to the standard labels of a Node that now has `current`. */
export function additionalLabels(
  { instance, region, zoneId, networkLayers }: Machine,
  current: Labels,
  { networkLabel, roles, zoneIdLabel, networkLayerLabelPrefix }: NodeProfile,
  extraLabels: readonly ExtraLabel[],
): DesiredLabels {
  const labels: Record<string, string | null> = {};
  const setIfKnown = (key: string | undefined, value: string | undefined): void => {
    if (key !== undefined && value !== undefined) labels[key] = value;
  };
  const setFamily = (prefix: string, members: (readonly [suffix: string, value: string])[]): void => {
    for (const key of Object.keys(current)) if (key.startsWith(prefix)) labels[key] = null;
    for (const [suffix, value] of members) labels[prefix + suffix] = value;
  };

  setIfKnown(networkLabel, instance.vpcId);
  setIfKnown(zoneIdLabel, zoneId);
  // Without the tag the label stays, since kops and kubelets set it too.
  setIfKnown(INSTANCE_GROUP_LABEL, INSTANCE_GROUP_TAGS.map((tag) => instance.tags.get(tag)).find(Boolean));
  if (roles) {
    const tags = [...instance.tags.keys()].filter((tag) => tag.startsWith(roles.tagPrefix));
    setFamily(
      roles.labelPrefix,
      tags.map((tag) => [tag.slice(roles.tagPrefix.length), '']),
    );
  }
  if (networkLayerLabelPrefix && networkLayers.length > 0) {
    setFamily(
      networkLayerLabelPrefix,
      networkLayers.map((layer, index) => [String(index + 1), layer]),
    );
  }
  for (const { key, isTemplate, valueFor } of extraLabels) {
    // A fixed value is only a default, as in the Go controller. It also keeps its label in a family.
    if (isTemplate || !Object.hasOwn(current, key)) labels[key] = valueFor(instance, region) ?? null;
    else if (labels[key] === null) labels[key] = current[key] ?? null;
  }
  return labels;
}
