import { API, IDENTITY_SECRET } from '../../pools/api/types.ts';
import type { Flags } from '../flags/flags.ts';
import { rbacRules, type RbacRule } from './definition.ts';

/** The rights in Kubernetes that node pools need with these flags. */
export function poolRbacRules(flags: Flags): RbacRule[] {
  const namespace = flags['nodepool-namespace'];
  const own = { group: API.group, namespace };
  const forKubeadm = { ifDenied: 'the delivery Kubeadm does not work' };
  return [
    ...rbacRules('list watch patch', 'nodepools', own),
    ...rbacRules('list watch create patch delete', 'machines', own),
    ...rbacRules('patch', 'nodepools/status', own),
    ...rbacRules('patch', 'machines/status', own),
    ...rbacRules('get list patch delete', 'nodes'),
    ...rbacRules('list', 'pods'),
    ...rbacRules('create', 'pods/eviction'),
    ...(flags['bootstrap-port'] > 0
      ? [
          ...rbacRules('get', 'secrets', { namespace, name: IDENTITY_SECRET }),
          ...rbacRules('create', 'secrets', {
            namespace,
            ifDenied: `the Secret ${IDENTITY_SECRET} must exist already`,
          }),
          ...rbacRules('delete', 'secrets', { namespace: 'kube-system', ...forKubeadm }),
        ]
      : []),
  ];
}
