import type { Context } from '../../base/context.ts';
import { groupBy, unique } from '../../base/lists.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { ControllerEntry } from '../controllers.ts';
import type { Flags } from '../flags.ts';
import { planMigration } from '../migration.ts';
import type { Notes } from './check-runner.ts';

const REVIEWS = '/apis/authorization.k8s.io/v1';

interface Need {
  readonly verb: string;
  /** As a role spells it, such as `nodes/status`. */
  readonly resource: string;
  readonly group?: string;
  readonly namespace?: string;
  readonly name?: string;
  /** The kube-system ServiceAccount that needs it, if not the pod's own identity. */
  readonly account?: string;
  /** For a right that the controller can do without: what is lost. */
  readonly loss?: string;
}

function needs(verbs: string, resource: string, scope: Partial<Need> = {}): Need[] {
  return verbs.split(' ').map((verb) => ({ verb, resource, ...scope }));
}

const EVENTS = needs('create patch', 'events', { loss: 'events are not recorded' });
const WRITES: Readonly<Record<string, readonly Need[]>> = {
  'cloud-node': [...needs('patch', 'nodes'), ...needs('patch', 'nodes/status')],
  'cloud-node-lifecycle': needs('patch delete', 'nodes'),
  service: [
    ...needs('patch', 'services/status'),
    ...needs('patch', 'nodes/status', { account: 'node-controller', loss: 'no Node is marked as drained' }),
  ],
  route: needs('patch', 'nodes/status'),
  tagging: needs('patch', 'nodes'),
};

/** Every right in Kubernetes that the controller needs with these flags. */
async function needsOf(flags: Flags, controllers: readonly ControllerEntry[]): Promise<Need[]> {
  const hasAccounts = flags['use-service-account-credentials'];
  const writes = controllers.flatMap(({ alias, account }) =>
    [...(WRITES[alias] ?? []), ...EVENTS].map((need) => ({
      ...need,
      account: hasAccounts ? (need.account ?? account) : undefined,
    })),
  );
  const tokens = unique(writes.flatMap(({ account }) => account ?? [])).flatMap((name) => [
    ...needs('create', 'serviceaccounts/token', { namespace: 'kube-system', name }),
    ...needs('create', 'serviceaccounts', {
      namespace: 'kube-system',
      loss: 'an account that is missing is not made',
    }),
  ]);

  const leases = flags['leader-elect'] ? [flags['leader-elect-resource-name']] : [];
  if (flags['enable-leader-migration'])
    leases.push((await planMigration(controllers, flags['leader-migration-config'])).leaseName);
  const lease = { group: 'coordination.k8s.io', namespace: flags['leader-elect-resource-namespace'] };
  const loss = '/metrics refuses every token';
  const secret = flags['credentials-secret'];
  const all = [
    ...needs('list watch', 'nodes'),
    ...needs('list watch', 'services'),
    ...writes,
    ...tokens,
    ...leases.flatMap((name) => [
      ...needs('create', 'leases', lease),
      ...needs('get update', 'leases', { ...lease, name }),
    ]),
    ...(secret ? needs('get', 'secrets', secret) : []),
    ...(flags['secure-port'] > 0
      ? [
          ...needs('create', 'tokenreviews', { group: 'authentication.k8s.io', loss }),
          ...needs('create', 'subjectaccessreviews', { group: 'authorization.k8s.io', loss }),
        ]
      : []),
  ];
  return unique(all, ({ verb, resource, name, account }) => [verb, resource, name, account].join());
}

/** Asks the API server about each right. A review is a question, and stores nothing. */
export async function checkRbac(
  ctx: Context,
  notes: Notes,
  client: KubeClient,
  flags: Flags,
  controllers: readonly ControllerEntry[],
): Promise<void> {
  const all = await needsOf(flags, controllers);
  const answers = await Promise.all(all.map((need) => isAllowed(ctx, client, need)));
  const denied = all.filter((_, index) => answers[index] === false);
  const unknown = all.filter((_, index) => answers[index] === undefined);

  for (const alike of groupBy(denied, (need) => JSON.stringify({ ...need, verb: '' })).values()) {
    const [first] = alike;
    if (!first) continue;
    const { resource, group, namespace, name, account, loss } = first;
    const who = account ? `the ServiceAccount kube-system/${account}` : client.identity;
    const verbs = alike.map(({ verb }) => `"${verb}"`).join(' and ');
    const what = `"${resource}"${group ? ` (${group})` : ''}${name ? ` named ${name}` : ''}`;
    const remedy = `Grant ${who} ${verbs} on ${what} in ${namespace ? `a Role in ${namespace}` : 'a ClusterRole'}`;
    if (loss) notes.warning(`${remedy}, or ${loss}.`);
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
async function isAllowed(ctx: Context, client: KubeClient, need: Need): Promise<boolean | undefined> {
  const { verb, group, namespace, name, account } = need;
  const [resource, subresource] = need.resource.split('/');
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
