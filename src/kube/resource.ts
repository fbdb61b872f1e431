/** Where the API server serves a resource. */
export interface ApiResource {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  /** Its name in paths and RBAC rules. */
  readonly plural: string;
  readonly namespaced: boolean;
}

export function apiVersionOf({ group, version }: ApiResource): string {
  return group ? `${group}/${version}` : version;
}

/** The path for list, watch and create. Without a namespace it covers all namespaces. */
export function collectionPath(resource: ApiResource, namespace?: string): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${namespace}` : '';
  return `/${resource.group ? 'apis' : 'api'}/${apiVersionOf(resource)}${scope}/${resource.plural}`;
}

export function objectPath(
  resource: ApiResource,
  { name, namespace }: { readonly name: string; readonly namespace?: string },
): string {
  return `${collectionPath(resource, namespace)}/${encodeURIComponent(name)}`;
}
