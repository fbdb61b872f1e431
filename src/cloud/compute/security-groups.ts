import type { Context } from '../../base/context.ts';
import { unique, without } from '../../base/lists.ts';
import { type CloudError, hasCode, ignoring, isCloudError } from '../calls/cloud-error.ts';
import { isolating, type Rejected } from '../calls/isolate.ts';
import { allPages } from '../calls/sdk-api.ts';
import { ListCache } from '../inventory/list-cache.ts';
import type { Rule, SecurityGroup, TagChange, Tags } from '../model/resources.ts';
import { ruleKey } from '../model/rules.ts';
import { changeTags, fromWireTags, toWireTags, withTags } from '../model/tags.ts';
import type { BalancingProfile } from '../profiles/balancing.ts';
import { nonEmpty } from './describe.ts';
import { type Ec2, inVpc } from './ec2.ts';
import { fromPermission, toPermission } from './permissions.ts';

const NO_SUCH_GROUP = 'InvalidGroup.NotFound';

/** The security groups of the cluster's network, by ID, and the writes that change them. */
export class SecurityGroups {
  readonly listing: ListCache<SecurityGroup>;

  constructor(
    private readonly ec2: Ec2,
    private readonly profile: BalancingProfile,
    private readonly vpcId: string | undefined,
    lagMs: number,
  ) {
    this.listing = new ListCache((ctx) => this.#list(ctx), lagMs);
  }

  /** Returns the new group's ID. */
  async create(ctx: Context, name: string, description: string, tags: Tags): Promise<string> {
    const tagsNow: Tags = this.profile.tagsGroupsOnCreate ? tags : new Map();
    const { GroupId: id = '' } = await this.listing.writing(
      this.ec2.call(ctx, 'CreateSecurityGroup', {
        GroupName: name,
        Description: description,
        VpcId: this.vpcId,
        TagSpecifications:
          tagsNow.size > 0 ? [{ ResourceType: 'security-group', Tags: toWireTags(tagsNow) }] : undefined,
      }),
    );
    this.listing.record(id, (seen) =>
      withTags(seen ?? { id, name, description, rules: [], tags: tagsNow }, tagsNow),
    );
    if (!this.profile.tagsGroupsOnCreate) await this.retag(ctx, id, { set: tags, remove: [] });
    return id;
  }

  async delete(ctx: Context, id: string): Promise<void> {
    try {
      await this.ec2.call(ctx, 'DeleteSecurityGroup', { GroupId: id }).catch(ignoring(NO_SUCH_GROUP));
    } catch (error) {
      // Being refused while the balancer's interfaces linger is routine, and no sign of a stale listing.
      if (!isCloudError(error, 'in-use')) this.listing.invalidate();
      throw error;
    }
    this.listing.record(id, () => undefined);
  }

  retag(ctx: Context, id: string, change: TagChange): Promise<void> {
    return changeTags(change, {
      set: (tags) =>
        this.listing.update(
          id,
          this.ec2.call(ctx, 'CreateTags', { Resources: [id], Tags: toWireTags(tags) }),
          (group) => withTags(group, tags),
        ),
      remove: (keys) =>
        this.listing.update(
          id,
          this.ec2.call(ctx, 'DeleteTags', { Resources: [id], Tags: keys.map((Key) => ({ Key })) }),
          (group) => withTags(group, new Map(), keys),
        ),
    });
  }

  /** Adds every valid rule, and then throws for the first that is not. Rules that exceed the quota add none. */
  async authorize(ctx: Context, id: string, rules: readonly Rule[]): Promise<void> {
    const add = (batch: readonly Rule[]) => (group: SecurityGroup) => ({
      ...group,
      rules: unique([...group.rules, ...batch], ruleKey),
    });
    await this.#changeRules(
      ctx,
      'AuthorizeSecurityGroupIngress',
      id,
      rules,
      add,
      'InvalidPermission.Duplicate',
    );
  }

  async revoke(ctx: Context, id: string, rules: readonly Rule[]): Promise<void> {
    const remove = (batch: readonly Rule[]) => (group: SecurityGroup) => ({
      ...group,
      rules: without(group.rules, batch, ruleKey),
    });
    await this.#changeRules(
      ctx,
      'RevokeSecurityGroupIngress',
      id,
      rules,
      remove,
      'InvalidPermission.NotFound',
    );
  }

  async #changeRules(
    ctx: Context,
    action: 'AuthorizeSecurityGroupIngress' | 'RevokeSecurityGroupIngress',
    id: string,
    rules: readonly Rule[],
    effectOf: (batch: readonly Rule[]) => (group: SecurityGroup) => SecurityGroup,
    alreadySoCode: string,
  ): Promise<void> {
    const send = (batch: readonly Rule[]): Promise<void> => {
      const call = this.ec2.call(ctx, action, { GroupId: id, IpPermissions: batch.map(toPermission) });
      return this.listing.update(
        id,
        batch.length === 1 ? call.catch(ignoring(alreadySoCode)) : call,
        effectOf(batch),
      );
    };
    const blamesARule = (error: unknown): error is CloudError =>
      isCloudError(error, 'exists', 'invalid', 'not-found') &&
      !(hasCode(error, NO_SUCH_GROUP) && error.message.includes(id));
    const [refused]: (Rejected<Rule> | undefined)[] = await isolating(rules, send, blamesARule);
    if (refused) throw refused.error;
  }

  #list(ctx: Context): Promise<[string, SecurityGroup][]> {
    return allPages(async (NextToken) => {
      const input = { Filters: inVpc(this.vpcId), NextToken, MaxResults: this.ec2.pageSize(1000) };
      const page = await this.ec2.call(ctx, 'DescribeSecurityGroups', input);
      const groups = (page.SecurityGroups ?? [])
        .filter(({ VpcId }) => nonEmpty(VpcId) === this.vpcId)
        .map(
          ({
            GroupId: id = '',
            GroupName: name = '',
            Description: description = '',
            IpPermissions = [],
            Tags,
          }) => ({
            id,
            name,
            description,
            rules: IpPermissions.flatMap((permission) =>
              fromPermission(permission, this.profile.outsideSource?.name),
            ),
            tags: fromWireTags(Tags),
          }),
        );
      return [groups.map((group): [string, SecurityGroup] => [group.id, group]), page.NextToken];
    });
  }
}
