import { formatList } from '../../base/lists.ts';
import type { Instance } from '../model/resources.ts';
import type { Profile } from '../profiles/profile.ts';
import { type Cluster, clusterIdsIn, isSameCluster } from './cluster.ts';
import { canonicalIp } from './ip.ts';

/** What a Node tells us about the machine it runs on. */
export interface Clues {
  readonly name: string;
  readonly providerId?: string;
  /** The kubelet's `--node-ip`: one address, or two with a comma between. */
  readonly providedIp?: string;
}

export type Match =
  | { readonly kind: 'found'; readonly instance: Instance }
  /** We cannot tell which instance is meant, which says nothing about whether it exists. */
  | { readonly kind: 'unmatched'; readonly why: string };

interface MatchContext {
  readonly profile: Profile;
  readonly cluster: Cluster;
}

interface Rule {
  readonly title: string;
  readonly ofNode: (clues: Clues) => readonly (string | undefined)[];
  readonly ofInstance: (instance: Instance) => readonly (string | undefined)[];
}

/** A Node named `i-0abc…` or `i-0abc….<domain>`. */
export function instanceIdInName(name: string): string | undefined {
  return /^i-[0-9a-f]{8,17}(?=\.|$)/.exec(name)?.[0];
}

/**
 * Matches Nodes that have no providerID. The first rule that finds anything decides, and it must find one
 * instance: a providerID can never be changed, so a guess is worse than none.
 */
export function matcher(instances: readonly Instance[], context: MatchContext): (clues: Clues) => Match {
  const candidates = instances.filter(
    (instance) => instance.state !== 'terminated' && membership(instance, context) !== 'another cluster',
  );
  const indexes = rulesOf(context).map((rule) => ({ rule, index: indexBy(candidates, rule) }));

  return (clues) => {
    const tried: string[] = [];
    const idInName = instanceIdInName(clues.name);
    if (idInName) tried.push(`the ID ${idInName}`);
    for (const { rule, index } of indexes) {
      const values = rule.ofNode(clues).filter((value) => value !== undefined);
      if (values.length === 0) continue;
      const clue = `${rule.title} ${values.join(' or ')}`;
      const all = [...new Set(values.flatMap((value) => index.get(value) ?? []))];
      const ours = all.filter((instance) => membership(instance, context) === 'ours');
      const [instance, ...others] = ours.length > 0 ? ours : all;
      if (instance && others.length === 0) return { kind: 'found', instance };
      if (instance) {
        const ids = [instance, ...others].map(({ id }) => id).sort();
        return unmatched(`several instances have ${clue} (${formatList(ids)})`);
      }
      tried.push(clue);
    }
    return unmatched(`no live instance of this cluster's network has any of: ${tried.join('; ')}`);
  };
}

function unmatched(finding: string): Match {
  return { kind: 'unmatched', why: `it has no providerID, and ${finding}` };
}

/** Ordered from the most reliable to the least. */
function rulesOf({ profile }: MatchContext): Rule[] {
  const { nameTag } = profile.nodes;
  const wholeName = ({ name }: Clues): string[] => [name];
  // Node names are in lower case, whatever the machine calls itself.
  const byTag = (tag: string): Rule => ({
    title: `the tag ${tag} with the value`,
    ofNode: wholeName,
    ofInstance: ({ tags }) => [tags.get(tag)?.toLowerCase()],
  });
  const byAddress = (ofNode: (clues: Clues) => string[]): Rule => ({
    title: 'the address',
    ofNode: (clues) => ofNode(clues).map(canonicalIp),
    ofInstance: ({ privateIp, interfaces }) => [
      privateIp,
      ...interfaces.flatMap(({ ipv4, ipv6 }) => [...ipv4, ...ipv6.map(canonicalIp)]),
    ],
  });
  return [
    {
      title: 'the private DNS name',
      ofNode: wholeName,
      ofInstance: ({ privateDnsName }) => [privateDnsName?.toLowerCase()],
    },
    ...(nameTag === undefined ? [] : [byTag(nameTag)]),
    {
      title: 'the host name',
      ofNode: ({ name }) => [name.split('.')[0]],
      ofInstance: ({ privateDnsName }) => [privateDnsName?.toLowerCase().split('.')[0]],
    },
    byAddress(({ providedIp = '' }) => providedIp.split(',')),
    byAddress(wholeName),
  ];
}

function indexBy(instances: readonly Instance[], rule: Rule): Map<string, Instance[]> {
  const index = new Map<string, Instance[]>();
  for (const instance of instances) {
    for (const value of rule.ofInstance(instance)) {
      if (value !== undefined) index.set(value, [...(index.get(value) ?? []), instance]);
    }
  }
  return index;
}

/** Older machines of an upgraded cluster may be tagged only with a cluster ID that start-up did not find. */
function membership(
  { tags }: Instance,
  { cluster, profile }: MatchContext,
): 'ours' | 'another cluster' | 'none' {
  const ids = clusterIdsIn(tags, profile.clusterTags);
  if (cluster.owns(tags) || ids.some((id) => isSameCluster(id, cluster.id, profile.clusterTags)))
    return 'ours';
  return ids.length > 0 ? 'another cluster' : 'none';
}
