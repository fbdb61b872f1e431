import { devNull } from 'node:os';
import { parseAllDocuments } from 'yaml';
import { findTool, run } from './delivery-tools.ts';
import type { KubeWorld } from './kube-world.ts';
import { scratchFile } from './scratch.ts';
import { afterTest } from './teardown.ts';

export const CHART = 'config/chart';

/** `action` is `template`, `install` or `upgrade`. */
export async function helm(
  action: string,
  values: object,
  { kubeconfig = devNull, namespace = 'kube-system', chart = CHART, args = [] } = {},
) {
  return run(await findTool('helm'), [
    action,
    'outrigger',
    chart,
    ...args,
    `--namespace=${namespace}`,
    `--values=${scratchFile('values.json', JSON.stringify(values))}`,
    `--kubeconfig=${kubeconfig}`,
  ]);
}

export async function render(values: object, options?: { namespace?: string; chart?: string }) {
  return objectsIn(await helm('template', values, options));
}

export function objectsIn(manifest: string) {
  return parseAllDocuments(manifest).flatMap((document) => document.toJS() ?? []);
}

export function kubectl({ controlPlane }: KubeWorld, ...args: string[]) {
  return run(controlPlane.binaries.kubectl, [`--kubeconfig=${controlPlane.kubeconfig}`, ...args]);
}

/** They are deleted after the test, since the API server is shared. */
export function apply(world: KubeWorld, objects: object[]) {
  const list = scratchFile('list.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }));
  afterTest(() => kubectl(world, 'delete', '--ignore-not-found', '--wait=false', '--filename', list));
  return kubectl(world, 'apply', '--validate=strict', '--filename', list);
}

/** The pod spec of the DaemonSet or Job whose pods have this component label. */
export function podOf(objects, component: string) {
  const owner = objects.find(
    ({ spec }) => spec?.template?.metadata.labels['app.kubernetes.io/component'] === component,
  );
  return owner.spec.template.spec;
}

export async function tokenOf({ kube }: KubeWorld, account: string): Promise<string> {
  const path = `/api/v1/namespaces/kube-system/serviceaccounts/${account}/token`;
  return (await kube.request('POST', path, {})).status.token;
}
