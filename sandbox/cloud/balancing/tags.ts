import type { Account } from '../account.ts';
import type { Balancer, Tags } from '../state.ts';
import { countTags, readTags, withoutTags } from '../tags.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { balancerNamed, listedBalancers } from './lookup.ts';

export function addTags(request: ApiRequest): Reply {
  const balancer = soleBalancer(request);
  balancer.tags = withAddedTags(request.account, balancer.tags, request.params.requiredList('Tags'));
  return {};
}

export function removeTags(request: ApiRequest): Reply {
  const balancer = soleBalancer(request);
  const keys = request.params.requiredList('Tags').map((tag) => tag.required('Key'));
  balancer.tags = withoutTags(balancer.tags, (key) => keys.includes(key));
  return {};
}

export function describeTags(request: ApiRequest): Reply {
  const { account, params } = request;
  const listed = listedBalancers(request);
  const names = params.requiredTexts('LoadBalancerNames');
  const most = account.quotas.namesPerTagRead;
  if (names.length > most) params.invalid('LoadBalancerNames', `may hold at most ${most} names`);
  const describe = (name: string) => ({
    LoadBalancerName: name,
    Tags: tagList(balancerNamed(listed, name).tags),
  });
  return { TagDescriptions: names.map(describe) };
}

export function withAddedTags({ dialect, quotas }: Account, old: Tags, members: Params[]): Tags {
  const added = readTags(members, dialect.balancerTags);
  if (Object.keys(added).length < members.length)
    refuse('DuplicateTagKeys', 'A tag key was specified more than once.');
  const tags = { ...old, ...added };
  if (countTags(tags) > quotas.tagsPerResource) {
    refuse('TooManyTags', `A resource can have at most ${quotas.tagsPerResource} tags.`);
  }
  return tags;
}

export function tagList(tags: Tags): Reply[] {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}

function soleBalancer({ params, state }: ApiRequest): Balancer {
  const [name = '', ...others] = params.requiredTexts('LoadBalancerNames');
  if (others.length > 0) params.invalid('LoadBalancerNames', 'may hold only one name');
  return balancerNamed(state, name);
}
