// Divides what a Service owns between its old balancers and their successors, so that each is planned as if alone.

import type { BalancerRef, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import type { Condition } from '../../kube/objects.ts';
import {
  isIn,
  otherThan,
  type GenerationName,
  type ReplacementRecord,
} from '../adoption/replacement-record.ts';
import { STATE_CONDITION } from '../adoption/state-codec.ts';
import { isAttachedTo } from '../observe/find-owned.ts';
import type { Inputs } from '../observe/inputs.ts';
import { balancerInDescription, classicGroupName } from '../observe/names.ts';
import { isPublished, type Owned } from '../observe/ownership.ts';

export type Generations = Readonly<Record<GenerationName, Inputs>>;

export function splitGenerations(inputs: Inputs, record: ReplacementRecord): Generations {
  return { old: viewOf(inputs, record, 'old'), next: viewOf(inputs, record, 'next') };
}

/** The generation that the Service's address leads to. */
export function publishedGeneration(
  { service, observed }: Inputs,
  record: ReplacementRecord,
): GenerationName | undefined {
  return (['next', 'old'] as const).find((which) =>
    observed.owned.balancers.some(
      (live) => isIn(record[which], live) && isPublished(service, live, observed),
    ),
  );
}

function viewOf(inputs: Inputs, record: ReplacementRecord, which: GenerationName): Inputs {
  const { service, observed } = inputs;
  const { owned } = observed;
  const balancers = owned.balancers.filter((live) => isIn(record[which], live));
  const groups = owned.groups.filter((group) => generationOfGroup(owned, record, group) === which);
  const targetGroups = owned.targetGroups.filter(
    (group) => generationOfTargetGroup(owned, record, group) === which,
  );
  const ownKeys = [...balancers.map(({ dnsName }) => dnsName), ...targetGroups.map(({ arn }) => arn)];
  const own = <T>(all: ReadonlyMap<string, T>): Map<string, T> =>
    new Map([...all].filter(([key]) => ownKeys.includes(key)));

  // Clients may still use an address that the status no longer shows.
  const earlier = record[which].wasPublished ? balancers.map(({ dnsName }) => ({ hostname: dnsName })) : [];
  const ingress =
    publishedGeneration(inputs, record) === which ? service.status.loadBalancer.ingress : earlier;
  const state: Condition = {
    type: STATE_CONDITION,
    status: 'True',
    message: record[which].entries.join(' '),
  };
  const conditions = [...service.status.conditions.filter(({ type }) => type !== STATE_CONDITION), state];
  return {
    ...inputs,
    service: { ...service, status: { loadBalancer: { ingress }, conditions } },
    observed: {
      ...observed,
      owned: {
        ...owned,
        balancers,
        groups,
        targetGroups,
        otherGeneration: record[otherThan(which)].balancers,
      },
      targets: own(observed.targets),
      health: observed.health && own(observed.health),
    },
  };
}

/** Undefined for a balancer that the Service has besides. It is left alone until the replacement is over. */
function generationOf(record: ReplacementRecord, balancer: BalancerRef): GenerationName | undefined {
  return (['old', 'next'] as const).find((which) => isIn(record[which], balancer));
}

function generationOfGroup(
  { balancers }: Owned,
  record: ReplacementRecord,
  group: SecurityGroup,
): GenerationName | undefined {
  const user = balancers.find(({ groupIds }) => groupIds.includes(group.id));
  if (user) return generationOf(record, user);
  const name = balancerInDescription(group.description) ?? '';
  const kind = group.name.startsWith(classicGroupName(name)) ? 'classic' : 'network';
  return generationOf(record, { kind, name }) ?? 'old';
}

/** One that no listener uses goes to an NLB that stays, whose plan uses it or deletes it. */
function generationOfTargetGroup(
  { balancers }: Owned,
  record: ReplacementRecord,
  group: TargetGroup,
): GenerationName | undefined {
  const user = balancers.find((live) => isAttachedTo([live], group));
  if (user) return generationOf(record, user);
  const staying = otherThan(record.leaving ?? 'old');
  return record[staying].balancers.some(({ kind }) => kind === 'network') ? staying : otherThan(staying);
}
