/** The tag that names a Service counts too: ownership rests on it, and not every predecessor wrote it. */
export function isOurTag(key: string) {
  return key.startsWith('outrigger.ccm/') || key === 'kubernetes.io/service-name';
}

/** A copy of all that a controller can change in the emulated cloud, less our own tags. */
export function snapshot({ state }) {
  const byName = (resources) =>
    Object.fromEntries([...resources.values()].map((resource) => [resource.name, withoutOurTags(resource)]));
  const kinds = ['balancers', 'networkBalancers', 'targetGroups', 'groups'];
  return structuredClone(Object.fromEntries(kinds.map((kind) => [kind, byName(state[kind])])));
}

function withoutOurTags(resource) {
  const kept = Object.entries(resource.tags).filter(([key]) => !isOurTag(key));
  return { ...resource, tags: Object.fromEntries(kept) };
}

/** The calls that the cloud refused, less the two that the peer uses to ask whether something exists. */
export function refusals({ calls }) {
  return calls
    .filter(({ errorCode }) => errorCode)
    .filter(({ write, errorCode }) => write || !/^(LoadBalancer|Policy)NotFound$/.test(errorCode))
    .map(({ action, errorCode }) => `${action}: ${errorCode}`);
}
