import { formatList, unique, without } from '../../base/lists.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { titleOf } from '../../loadbalancer/plan/references.ts';
import type { NodeSet } from '../../loadbalancer/observe/inputs.ts';
import type { NetworkDefaults } from '../../loadbalancer/tools/network-defaults.ts';
import { counted } from '../output/terminal.ts';
import type { Notes } from './check-runner.ts';

/** AWS's default. Neither cloud tells the account's own quota through an API that the controller calls. */
const USUAL_RULE_QUOTA = 60;
const LOW_HEADROOM = 10;

export function checkClusterTags(notes: Notes, { profile, cluster }: CloudInfo, { members }: NodeSet): void {
  const tag = profile.clusterTags.prefix + cluster.id;
  const found = members.flatMap(({ name, location }) =>
    location.kind === 'found' ? { name, tags: location.instance.tags } : [],
  );
  const untagged = found.filter(({ tags }) => !cluster.owns(tags));
  const names = formatList(untagged.map(({ name }) => name));
  if (untagged.length === 0) {
    notes.ok(
      `The cluster is ${cluster.id}, and ${tag} is on the instances of ${counted(found.length, 'Node')}.`,
    );
  } else if (untagged.length < found.length) {
    notes.warning(
      `The Nodes ${names} get no traffic from new balancers: give their instances the tag ${tag}.`,
    );
  } else {
    notes.error(
      `No Node's instance has the tag ${tag}: tag them, or correct the cluster ID or --kubeconfig.`,
    );
  }
}

export function checkSubnets(
  notes: Notes,
  { self, profile }: CloudInfo,
  { subnetsFor, backends }: NetworkDefaults,
): void {
  if (self.vpcId === undefined) {
    notes.ok('The cluster is outside any network, so balancers need none.');
    return;
  }
  const schemes = (['internet-facing', 'internal'] as const).map((scheme) => ({
    scheme,
    ...subnetsFor(scheme),
  }));
  // A private cluster has no use for one of the schemes.
  const report = schemes.some(({ subnets }) => subnets.length > 0) ? notes.warning : notes.error;
  for (const { scheme, subnets, whyNone } of schemes) {
    if (subnets.length === 0) {
      report(whyNone);
      continue;
    }
    notes.ok(
      `For ${scheme} balancers: ${formatList(subnets.map((subnet) => `${titleOf(subnet)} in ${subnet.zone}`))}.`,
    );
    const bare = unique(
      without<{ zone: string }>(backends, subnets, ({ zone }) => zone).map(({ zone }) => zone),
    );
    if (bare.length > 0 && profile.balancing.subnetsPerBalancer === 'one-per-zone') {
      notes.warning(
        `An ${scheme} balancer cannot reach the Nodes in ${formatList(bare)}: tag a suitable subnet there for the cluster.`,
      );
    }
  }
}

/** `planned` says how many more rules a group would have once the plan is applied. */
export function checkNodeGroups(
  notes: Notes,
  { config }: CloudInfo,
  { backends, nodeGroups, groupNotices }: NetworkDefaults,
  planned: (group: SecurityGroup) => number,
): void {
  if (config.disableSecurityGroupIngress) {
    notes.ok('Left alone, because DisableSecurityGroupIngress is set.');
    return;
  }
  if (backends.length === 0) {
    notes.skipped('No Node can be a backend yet.');
    return;
  }
  for (const { message } of groupNotices) notes.warning(message);
  const bare = backends.filter(({ groupIds }) => !nodeGroups.some(({ id }) => groupIds.includes(id)));
  if (bare.length > 0) {
    notes.warning(
      `No group can be opened for ${formatList(bare.map(({ id }) => id))}: put them in one of the cluster's network.`,
    );
  }

  for (const group of nodeGroups) {
    const [existing, more] = [countedRules(group.rules), planned(group)];
    const room = USUAL_RULE_QUOTA - existing - more;
    const facts = `${titleOf(group)} holds ${counted(existing, 'rule')}${more > 0 ? ` and is to get ${more} more` : ''}`;
    if (room >= LOW_HEADROOM)
      notes.ok(`${facts}, which leaves ${room} of the usual quota of ${USUAL_RULE_QUOTA}.`);
    else {
      notes.warning(
        `${facts}, and the usual quota is ${USUAL_RULE_QUOTA}. Unless yours is higher, raise it, run outrigger ` +
          'orphans, or set --shared-backend-security-group so that one rule serves all balancers.',
      );
    }
  }
}

/** The quota applies to each IP family, and a rule from a group counts in both. */
function countedRules(rules: readonly Rule[]): number {
  const countLacking = (mark: string): number => rules.filter(({ source }) => !source.includes(mark)).length;
  return Math.max(countLacking(':'), countLacking('.'));
}
