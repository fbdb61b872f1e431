import { randomUUID } from 'node:crypto';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';

export const rule = (verbs: string, resources: string) => ({
  apiGroups: ['*'],
  verbs: verbs.split(' '),
  resources: resources.split(' '),
});

/** The token of a new ServiceAccount that has these rules and no others. */
export async function tokenWith({ kube }, ...rules: object[]): Promise<string> {
  const metadata = { name: `account-${randomUUID()}` };
  await kube.create('serviceaccounts', { metadata });
  await kube.request('POST', `${RBAC}/clusterroles`, { metadata, rules });
  await kube.request('POST', `${RBAC}/clusterrolebindings`, {
    metadata,
    roleRef: { kind: 'ClusterRole', ...metadata },
    subjects: [{ kind: 'ServiceAccount', namespace: 'default', ...metadata }],
  });
  const path = `/api/v1/namespaces/default/serviceaccounts/${metadata.name}/token`;
  return (await kube.request('POST', path, {})).status.token;
}
