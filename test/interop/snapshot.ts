export const OUR_TAG_PREFIX = 'outrigger.ccm/';

/** A copy of all that a controller can change in the emulated cloud, less our own tags. */
export function snapshot({ state }) {
  const byName = (resources) =>
    Object.fromEntries([...resources.values()].map((resource) => [resource.name, withoutOurTags(resource)]));
  const kinds = ['balancers', 'networkBalancers', 'targetGroups', 'groups'];
  return structuredClone(Object.fromEntries(kinds.map((kind) => [kind, byName(state[kind])])));
}

function withoutOurTags(resource) {
  const kept = Object.entries(resource.tags).filter(([key]) => !key.startsWith(OUR_TAG_PREFIX));
  return { ...resource, tags: Object.fromEntries(kept) };
}

/** The calls that the cloud refused, less the two that the peer uses to ask whether something exists. */
export function refusals({ calls }) {
  return calls
    .filter(({ errorCode }) => errorCode)
    .filter(({ write, errorCode }) => write || !/^(LoadBalancer|Policy)NotFound$/.test(errorCode))
    .map(({ action, errorCode }) => `${action}: ${errorCode}`);
}
