import type { Account } from '../account.ts';
import type { State, Tags } from '../state.ts';
import { countTags, readTags, withoutTags } from '../tags.ts';
import { type ApiRequest, notImplemented, refuse, type Reply } from '../wire/action.ts';
import { list, type Listing } from './listing.ts';
import { type Kind, lookUp, notFound } from './lookup.ts';

interface Taggable {
  id: string;
  tags: Tags;
}

/** One tag of one resource. Its `id` orders the listing. */
type TagRow = Record<'id' | 'resourceId' | 'resourceType' | 'key' | 'value', string>;

/** What an API calls the two lists of a request. */
type TagFields = Record<'ids' | 'tags', string>;

const TAG_FIELDS: TagFields = { ids: 'ResourceId', tags: 'Tag' };
const MOST_RESOURCES = 1000;

const TAG_ROWS: Listing<TagRow> = {
  filters: {
    'resource-id': ({ resourceId }) => resourceId,
    'resource-type': ({ resourceType }) => resourceType,
    key: ({ key }) => key,
    value: ({ value }) => value,
  },
  tagsOf: ({ key, value }) => ({ [key]: value }),
};

function taggables(state: State): [Kind, resourceType: string, ReadonlyMap<string, Taggable>][] {
  return [
    ['i', 'instance', state.instances],
    ['sg', 'security-group', state.groups],
    ['subnet', 'subnet', state.subnets],
    ['vpc', 'vpc', state.vpcs],
    ['rtb', 'route-table', state.routeTables],
    ['eipalloc', 'elastic-ip', state.publicIps],
  ];
}

export function createTags(request: ApiRequest): Reply {
  tagResources(request, TAG_FIELDS);
  return { return: true };
}

export function deleteTags(request: ApiRequest): Reply {
  untagResources(request, TAG_FIELDS);
  return { return: true };
}

export function tagResources(request: ApiRequest, fields: TagFields): void {
  const { account, params } = request;
  const added = readTags(params.requiredList(fields.tags), account.dialect.computeTags);
  const resources = readResources(request, fields.ids);
  for (const { tags } of resources) checkTagQuota(account, { ...tags, ...added });
  for (const resource of resources) resource.tags = { ...resource.tags, ...added };
}

/** A tag given without a value goes whatever its value, and giving no tags at all removes every one. */
export function untagResources(request: ApiRequest, fields: TagFields): void {
  const given = request.params
    .list(fields.tags)
    .map((tag) => ({ key: tag.required('Key'), value: tag.text('Value') }));
  const isRemoved = (key: string, value: string) =>
    given.length === 0
      ? !key.startsWith('aws:')
      : given.some((tag) => tag.key === key && (tag.value ?? value) === value);
  for (const resource of readResources(request, fields.ids))
    resource.tags = withoutTags(resource.tags, isRemoved);
}

export function describeTags(request: ApiRequest): Reply {
  const rows = new Map<string, TagRow>();
  for (const [, resourceType, resources] of taggables(request.state)) {
    for (const { id: resourceId, tags } of resources.values()) {
      for (const [key, value] of Object.entries(tags)) {
        const id = `${resourceId} ${key}`;
        rows.set(id, { id, resourceId, resourceType, key, value });
      }
    }
  }
  const { page, nextToken } = list(request, rows, TAG_ROWS);
  return { tagSet: page.map((row) => ({ ...row, id: undefined })), nextToken };
}

/** The tags for the new resource of this type. Those for its `companions` are checked, and not kept. */
export function tagsAtCreation(
  { account, params }: ApiRequest,
  type: string,
  companions: string[] = [],
): Tags {
  const specifications = params.list('TagSpecification');
  if (specifications.length === 0 || account.behaviour.tagOnCreate === 'dropped') return {};
  if (account.behaviour.tagOnCreate === 'refused') notImplemented('The parameter TagSpecification');
  const types = [type, ...companions];
  specifications
    .find((each) => !types.includes(each.text('ResourceType') ?? ''))
    ?.invalid('ResourceType', 'is not valid for this operation');
  const [own = {}] = types.map((wanted) => {
    const given = specifications.filter((each) => each.text('ResourceType') === wanted);
    const tags = readTags(
      given.flatMap((each) => each.requiredList('Tag')),
      account.dialect.computeTags,
    );
    checkTagQuota(account, tags);
    return tags;
  });
  return own;
}

export function checkTagQuota({ quotas }: Account, tags: Tags): void {
  if (countTags(tags) <= quotas.tagsPerResource) return;
  refuse('TagLimitExceeded', `A resource can have at most ${quotas.tagsPerResource} tags.`);
}

function readResources({ params, state, lag }: ApiRequest, name: string): Taggable[] {
  const ids = params.requiredTexts(name);
  if (ids.length > MOST_RESOURCES) params.invalid(name, `may name at most ${MOST_RESOURCES} resources`);
  const kinds = taggables(state);
  return ids.map((id) => {
    const [kind, , resources] =
      kinds.find(([prefix]) => id.startsWith(`${prefix}-`)) ??
      refuse('InvalidID', `The ID '${id}' is not valid`);
    return lag.hides(id) ? notFound(kind, id) : lookUp(kind, resources, id);
  });
}
