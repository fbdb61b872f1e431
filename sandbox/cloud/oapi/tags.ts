import { balancerNamed } from '../balancing/lookup.ts';
import { withAddedTags } from '../balancing/tags.ts';
import { tagResources, untagResources } from '../compute/tags.ts';
import type { Balancer } from '../state.ts';
import { withoutTags } from '../tags.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { requireIdle } from './balancer-states.ts';

const TAG_FIELDS = { ids: 'ResourceIds', tags: 'Tags' };

/** Does not apply to balancers, which have no ID and are tagged through separate calls. */
export function createTags(request: ApiRequest): Reply {
  tagResources(request, TAG_FIELDS);
  return {};
}

/** Unlike FCU, OAPI does not take a missing list to mean every tag. */
export function deleteTags(request: ApiRequest): Reply {
  request.params.requiredList('Tags');
  untagResources(request, TAG_FIELDS);
  return {};
}

export function createLoadBalancerTags(request: ApiRequest): Reply {
  const added = request.params.requiredList('Tags');
  const changes = namedBalancers(request).map(
    (balancer) => [balancer, withAddedTags(request.account, balancer.tags, added)] as const,
  );
  for (const [balancer, tags] of changes) balancer.tags = tags;
  return {};
}

export function deleteLoadBalancerTags(request: ApiRequest): Reply {
  const keys = request.params.requiredList('Tags').map((tag) => tag.required('Key'));
  for (const balancer of namedBalancers(request)) {
    balancer.tags = withoutTags(balancer.tags, (key) => keys.includes(key));
  }
  return {};
}

function namedBalancers(request: ApiRequest): Balancer[] {
  const balancers = request.params
    .requiredTexts('LoadBalancerNames')
    .map((name) => balancerNamed(request.state, name));
  for (const balancer of balancers) requireIdle(request, balancer);
  return balancers;
}
