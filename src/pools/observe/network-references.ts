// Finds a template's subnets and security groups within the cluster's network. Each mistake is a UserError.
import { UserError } from '../../base/errors.ts';
import { formatList, sortBy, unique } from '../../base/lists.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import type { RouteTable, SecurityGroup, Subnet } from '../../cloud/model/resources.ts';

interface Named {
  readonly id: string;
  readonly name?: string;
}

export function namedSubnets(names: readonly string[], all: readonly Subnet[]): Subnet[] {
  const candidates = all.map((subnet) => ({ ...subnet, name: subnet.tags.get('Name') }));
  return unique(names.map((name) => findOne(name, candidates, 'subnets', 'SubnetNotFound')));
}

/** The cluster's subnets that have no route to an internet gateway. */
export function defaultSubnets(
  { cluster }: CloudInfo,
  all: readonly Subnet[],
  tables: readonly RouteTable[],
): Subnet[] {
  const isPublic = ({ id }: Subnet): boolean =>
    (tables.find(({ subnetIds }) => subnetIds.includes(id)) ?? tables.find(({ main }) => main))?.routes.some(
      ({ gatewayId }) => gatewayId?.startsWith('igw'),
    ) ?? true;
  const subnets = all.filter((subnet) => cluster.owns(subnet.tags) && !isPublic(subnet));
  if (subnets.length > 0) return sortBy(subnets, ({ id }) => [id]);
  const candidates = all.map(({ id, tags }) => ({ id, name: tags.get('Name') }));
  throw new UserError(
    `No subnet has the cluster tag and no internet gateway. Name some in subnets: ${titlesOf(candidates)}.`,
    'SubnetNotFound',
  );
}

export function namedGroups(names: readonly string[], all: readonly SecurityGroup[]): SecurityGroup[] {
  return unique(names.map((name) => findOne(name, all, 'securityGroups', 'GroupNotFound')));
}

export function defaultGroup(
  { cluster, profile, config }: CloudInfo,
  all: readonly SecurityGroup[],
): SecurityGroup {
  const candidates = all.filter(
    (group) => cluster.owns(group.tags) && !isBalancers(group) && group.id !== config.elbSecurityGroup,
  );
  const { workerGroupTag = '' } = profile.machines;
  const workers = candidates.filter(({ tags }) => tags.has(workerGroupTag));
  const [only, ...others] = workers.length > 0 ? workers : candidates;
  if (only && others.length === 0) return only;
  const finding = only
    ? "Several groups could be the workers'"
    : "No group has the cluster tag and is no balancer's";
  throw new UserError(
    `${finding}. Name some in securityGroups: ${titlesOf(only ? [only, ...others] : all)}.`,
    'GroupNotFound',
  );
}

/** By the names, descriptions and tags that Outrigger and the other load balancer controllers give theirs. */
function isBalancers({ name, description, tags }: SecurityGroup): boolean {
  return (
    name.startsWith('k8s-elb-') ||
    /^Security group for Kubernetes (ELB|NLB)/i.test(description) ||
    [...tags.keys()].some((key) => key === 'kubernetes.io/service-name' || key.includes('.k8s.aws/'))
  );
}

function findOne<T extends Named>(wanted: string, all: readonly T[], field: string, reason: string): T {
  const [only, ...others] = all.filter(({ id, name }) => id === wanted || name === wanted);
  if (only && others.length === 0) return only;
  throw new UserError(
    only
      ? `${JSON.stringify(wanted)} in ${field} matches ${titlesOf([only, ...others])}. Write one of the IDs.`
      : `${JSON.stringify(wanted)} in ${field} matches nothing in the cluster's network. It has ${titlesOf(all)}.`,
    reason,
  );
}

function titlesOf(all: readonly Named[]): string {
  return formatList(all.map(({ id, name }) => (name ? `${name} (${id})` : id)).sort()) || 'none';
}
