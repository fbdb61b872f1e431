import { tagList, withAddedTags } from '../balancing/tags.ts';
import type { State, Tags } from '../state.ts';
import { withoutTags } from '../tags.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { balancerAt, isArnOf, listenerAt, readReferences, targetGroupAt } from './lookup.ts';

interface Taggable {
  arn: string;
  tags: Tags;
}

/** An empty list is refused, though no list at all is fine. */
export function tagsAtCreation({ account, params }: ApiRequest): Tags {
  return params.has('Tags') ? withAddedTags(account, {}, params.requiredList('Tags')) : {};
}

export function addTags(request: ApiRequest): Reply {
  const resource = soleResource(request);
  resource.tags = withAddedTags(request.account, resource.tags, request.params.requiredList('Tags'));
  return {};
}

export function removeTags(request: ApiRequest): Reply {
  const resource = soleResource(request);
  const keys = request.params.requiredTexts('TagKeys');
  resource.tags = withoutTags(resource.tags, (key) => keys.includes(key));
  return {};
}

/** One unknown ARN fails the whole call. */
export function describeTags({ params, state }: ApiRequest): Reply {
  params.requiredList('ResourceArns');
  const resources = readReferences(params, 'ResourceArns').map((arn) => resourceAt(state, arn));
  return { TagDescriptions: resources.map(({ arn, tags }) => ({ ResourceArn: arn, Tags: tagList(tags) })) };
}

function soleResource({ params, state }: ApiRequest): Taggable {
  const [arn = '', ...others] = params.requiredTexts('ResourceArns');
  if (others.length > 0) params.invalid('ResourceArns', 'may hold only one resource');
  return resourceAt(state, arn);
}

function resourceAt(state: State, arn: string): Taggable {
  if (isArnOf('targetgroup', arn)) return targetGroupAt(state, arn);
  return isArnOf('listener', arn) ? listenerAt(state, arn)[1] : balancerAt(state, arn);
}
