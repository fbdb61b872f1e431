import type { Context } from '../../base/context.ts';
import { groupBy, unique } from '../../base/lists.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { type ControllerDef, type RbacRule, rbacRules } from '../controllers/definition.ts';
import type { Flags } from '../flags/flags.ts';
import { planMigration } from '../controllers/migration.ts';
import type { Notes } from './check-runner.ts';

const REVIEWS = '/apis/authorization.k8s.io/v1';

const EVENTS = rbacRules('create patch', 'events', { ifDenied: 'events are not recorded' });

/** Every right in Kubernetes that the controller needs with these flags. */
async function requiredRules(flags: Flags, controllers: readonly ControllerDef[]): Promise<RbacRule[]> {
  const hasAccounts = flags['use-service-account-credentials'];
  const writes = controllers.flatMap(({ rbac, account }) =>
    [...rbac(flags), ...EVENTS].map((rule) => ({
      ...rule,
      account: hasAccounts ? (rule.account ?? account) : undefined,
    })),
  );
  const tokens = unique(writes.flatMap(({ account }) => account ?? [])).flatMap((name) => [
    ...rbacRules('create', 'serviceaccounts/token', { namespace: 'kube-system', name }),
    ...rbacRules('create', 'serviceaccounts', {
      namespace: 'kube-system',
      ifDenied: 'an account that is missing is not made',
    }),
  ]);

  const leases = flags['leader-elect'] ? [flags['leader-elect-resource-name']] : [];
  if (flags['enable-leader-migration'])
    leases.push((await planMigration(controllers, flags['leader-migration-config'])).leaseName);
  const lease = { group: 'coordination.k8s.io', namespace: flags['leader-elect-resource-namespace'] };
  const ifDenied = '/metrics refuses every token';
  const secret = flags['credentials-secret'];
  const all = [
    ...rbacRules('list watch', 'nodes'),
    ...rbacRules('list watch', 'services'),
    ...writes,
    ...tokens,
    ...leases.flatMap((name) => [
      ...rbacRules('create', 'leases', lease),
      ...rbacRules('get update', 'leases', { ...lease, name }),
    ]),
    ...(secret ? rbacRules('get', 'secrets', secret) : []),
    ...(flags['secure-port'] > 0
      ? [
          ...rbacRules('create', 'tokenreviews', { group: 'authentication.k8s.io', ifDenied }),
          ...rbacRules('create', 'subjectaccessreviews', { group: 'authorization.k8s.io', ifDenied }),
        ]
      : []),
  ];
  return unique(all, ({ verb, resource, name, account }) => [verb, resource, name, account].join());
}

/** Asks the API server about each right. A review stores nothing. */
export async function checkRbac(
  ctx: Context,
  notes: Notes,
  client: KubeClient,
  flags: Flags,
  controllers: readonly ControllerDef[],
): Promise<void> {
  const all = await requiredRules(flags, controllers);
  const answers = await Promise.all(all.map((rule) => isAllowed(ctx, client, rule)));
  const denied = all.filter((_, index) => answers[index] === false);
  const unknown = all.filter((_, index) => answers[index] === undefined);

  for (const alike of groupBy(denied, (rule) => JSON.stringify({ ...rule, verb: '' })).values()) {
    const [first] = alike;
    if (!first) continue;
    const { resource, group, namespace, name, account, ifDenied } = first;
    const who = account ? `the ServiceAccount kube-system/${account}` : client.identity;
    const verbs = alike.map(({ verb }) => `"${verb}"`).join(' and ');
    const what = `"${resource}"${group ? ` (${group})` : ''}${name ? ` named ${name}` : ''}`;
    const remedy = `Grant ${who} ${verbs} on ${what} in ${namespace ? `a Role in ${namespace}` : 'a ClusterRole'}`;
    if (ifDenied) notes.warning(`${remedy}, or ${ifDenied}.`);
    else notes.error(`${remedy}: the controller needs it.`);
  }
  if (unknown.length > 0) {
    const accounts = unique(unknown.map(({ account = client.identity }) => account)).join(', ');
    notes.skipped(`To have the rights of ${accounts} checked, grant "create" on "subjectaccessreviews".`);
  }
  if (denied.length === 0)
    notes.ok(`All ${all.length - unknown.length} rights checked are granted, for ${client.identity}.`);
}

/** Undefined if we may not ask. */
async function isAllowed(ctx: Context, client: KubeClient, rule: RbacRule): Promise<boolean | undefined> {
  const { verb, group, namespace, name, account } = rule;
  const [resource, subresource] = rule.resource.split('/');
  const resourceAttributes = { verb, group, resource, subresource, namespace, name };
  const subject = account && {
    user: `system:serviceaccount:kube-system:${account}`,
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated'],
  };
  try {
    const { status } = await client.create<{ status: { allowed: boolean } }>(
      ctx,
      `${REVIEWS}/${subject ? '' : 'self'}subjectaccessreviews`,
      { spec: { ...(subject || {}), resourceAttributes } },
    );
    return status.allowed;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}
