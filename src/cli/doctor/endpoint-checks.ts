import { messageOf } from '../../base/errors.ts';
import { catalogueOf } from '../../cloud/dispatch/catalogue.ts';
import type { ApiService, ApiPreference } from '../../cloud/profiles/profile.ts';
import type { Access } from '../../cloud/startup/access.ts';
import { reach } from '../../cloud/startup/reach.ts';
import type { Notes } from './check-runner.ts';

const API_SERVICES: readonly ApiService[] = ['oapi', 'compute', 'loadBalancing', 'networkLoadBalancing'];

interface Finding {
  readonly api: ApiService;
  readonly title: string;
  readonly state: 'answers' | 'unreachable' | 'unconfigured';
  readonly message: string;
  readonly skewMs?: number;
}

/** Resolves to how far our clock is ahead of each endpoint that tells the time. */
export async function checkEndpoints(
  notes: Notes,
  access: Access,
  preference: ApiPreference | undefined,
): Promise<Map<string, number>> {
  const apis = API_SERVICES.filter((api) => api in access.profile.endpoints.services);
  const findings = await Promise.all(apis.map((api) => examine(access, api)));
  const answering = findings.filter(({ state }) => state === 'answers').map(({ api }) => api);
  const unserved = [...catalogueOf(access.profile, preference).values()]
    .filter((candidates) => !candidates.some(({ api }) => answering.includes(api)))
    .flat();
  const isNeeded = (api: ApiService): boolean =>
    unserved.some((each) => each.api === api && !each.capability);
  // Where a configured API fails, the one that could replace it is not a second error.
  const hasFailure = findings.some(({ api, state }) => state === 'unreachable' && isNeeded(api));

  for (const { api, title, state, message } of findings) {
    if (state === 'answers') notes.ok(message);
    else if (state === 'unreachable') notes[isNeeded(api) ? 'error' : 'warning'](message);
    else if (isNeeded(api) && !hasFailure) notes.error(message);
    else notes.ok(`${title} has no endpoint, and is not called.`);
  }
  return new Map(findings.flatMap(({ title, skewMs }) => (skewMs === undefined ? [] : [[title, skewMs]])));
}

async function examine(access: Access, api: ApiService): Promise<Finding> {
  const title = access.profile.endpoints.services[api]?.title ?? api;
  let skewMs: number | undefined;
  try {
    const answer = await reach(access, api);
    skewMs = answer.skewMs;
    if (answer.status === 407 || answer.status >= 500) throw new Error(`HTTP ${answer.status}`);
    return {
      api,
      title,
      skewMs,
      state: 'answers',
      message: `${title} answers at ${access.describeEndpoint(api)}.`,
    };
  } catch (error) {
    if (!access.hasEndpoint(api)) return { api, title, state: 'unconfigured', message: messageOf(error) };
    const message =
      `${title} cannot be reached at ${access.describeEndpoint(api)}: ${messageOf(error)}. Check the URL, ` +
      'the proxy variables, the trusted authorities and the network path.';
    return { api, title, skewMs, state: 'unreachable', message };
  }
}
