import { partition } from '@aws-sdk/core/client';
import type { Logger } from 'pino';
import { UserError } from '../../base/errors.ts';
import type { Endpoint } from '../calls/connection.ts';
import { ENDPOINT_URL_FORM, parseEndpointUrl } from '../config/endpoint-url.ts';
import { SERVICE_NAMES, type ServiceOverride } from '../config/overrides.ts';
import type { ApiService, CloudService, Profile, ServiceProfile } from '../profiles/profile.ts';
import type { Environment } from './environment.ts';

interface Redirection extends Endpoint {
  readonly origin: string;
}

interface Sources {
  readonly profile: Profile;
  readonly region: string;
  readonly overrides: readonly ServiceOverride[];
  readonly environment: Environment;
  readonly log: Logger;
}

/** Where each API is: at its ServiceOverride, else at its variable, else at its public endpoint. */
export class Endpoints {
  readonly #sources: Sources;
  readonly #redirections = new Map<CloudService, Redirection>();
  /** A setting that selects a private endpoint, if there is one. */
  readonly #privateOrigin: string | undefined;

  constructor(sources: Sources) {
    const { profile, region, overrides, log } = sources;
    this.#sources = sources;

    for (const [service, api] of Object.entries(profile.endpoints.services) as [
      CloudService,
      ServiceProfile,
    ][]) {
      const redirection = fromOverride(service, api, sources) ?? fromVariable(api, sources);
      if (redirection) this.#redirections.set(service, redirection);
      // An override with a mistyped Region still shows where the operator meant calls to go.
      const meant = redirection ?? overrides.find((override) => override.service === service);
      if (meant && !isPublic(meant.url, api)) this.#privateOrigin ??= meant.origin;
    }

    for (const { service, region: itsRegion, origin } of overrides) {
      if (service === 'metadata') continue;
      if (!profile.endpoints.services[service]) {
        log.warn(
          `${origin}: this ServiceOverride is ignored, because that API is not called on ${profile.title}`,
        );
      } else if (!overrides.some((other) => other.service === service && other.region === region)) {
        log.warn(
          `${origin}: this ServiceOverride is ignored, because its Region is ${itsRegion}, not ${region}`,
        );
      }
    }
  }

  /** Where a setting sends the service, if one does. */
  redirection(service: CloudService): Endpoint | undefined {
    const redirection = this.#redirections.get(service);
    if (!redirection) return undefined;
    const { url, signingName, signingRegion } = redirection;
    return { url, signingName, signingRegion };
  }

  /** The URL of the service, and the setting that would change it. */
  describe(service: ApiService): string {
    const origin = this.#redirections.get(service)?.origin;
    const source = origin
      ? `set by ${origin}`
      : `the default in ${this.#sources.region}; a ServiceOverride changes it`;
    return `${this.resolve(service).url} (${source})`;
  }

  /** Whether the cloud has the service, and we know where. */
  has(service: ApiService): boolean {
    const { services, mixesPublicAndPrivate } = this.#sources.profile.endpoints;
    return (
      service in services &&
      (this.#redirections.has(service) || mixesPublicAndPrivate || !this.#privateOrigin)
    );
  }

  resolve(service: ApiService): Endpoint {
    const { profile, region, environment } = this.#sources;
    const api = profile.endpoints.services[service];
    if (!api) throw new UserError(`${profile.title} has no ${SERVICE_NAMES[service][0]} API.`);

    const redirection = this.redirection(service);
    if (redirection) return redirection;

    if (this.#privateOrigin && !this.has(service)) {
      throw new UserError(
        `${api.title} has no endpoint: ${this.#privateOrigin} overrides an endpoint, so the public ones are ` +
          `not used. Set ${api.variables.join(' or ')}, or add a ServiceOverride with ` +
          `Service = ${SERVICE_NAMES[service][0]} and Region = ${region} to the cloud config.`,
      );
    }
    const url = api.publicUrl?.replace('{region}', region) ?? awsUrlOf(api, region, environment);
    return { url: withBasePath(url, api), signingName: api.signingName, signingRegion: region };
  }
}

function fromOverride(
  service: CloudService,
  api: ServiceProfile,
  { overrides, region }: Sources,
): Redirection | undefined {
  const find = (wanted: CloudService): ServiceOverride | undefined =>
    overrides.find((override) => override.service === wanted && override.region === region);
  // The two load-balancing APIs share a host, and the name `elasticloadbalancing` has always covered both.
  const override = find(service) ?? (service === 'networkLoadBalancing' ? find('loadBalancing') : undefined);
  if (!override) return undefined;
  const { url, signingName = api.signingName, signingRegion, origin } = override;
  return { url: withBasePath(url, api), signingName, signingRegion, origin };
}

function fromVariable(
  api: ServiceProfile,
  { profile, region, environment }: Sources,
): Redirection | undefined {
  const setting = api.variables.map((variable) => environment.setting(variable)).find(Boolean);
  if (!setting) return undefined;
  const url = parseEndpointUrl(setting.value, environment.setting(profile.endpoints.schemeVariable)?.value);
  if (!url) throw new UserError(`${setting.origin} must be ${ENDPOINT_URL_FORM}.`);
  const { signingName } = api;
  return { url: withBasePath(url, api), signingName, signingRegion: region, origin: setting.origin };
}

function withBasePath(url: string, { basePath = '' }: ServiceProfile): string {
  return url.endsWith(basePath) ? url : url + basePath;
}

/** Profile files commonly spell out a public endpoint, which says nothing about a private installation. */
function isPublic(url: string, { publicUrl }: ServiceProfile): boolean {
  const [before, after] = publicUrl?.split('{region}') ?? [];
  const { origin } = new URL(url);
  return before !== undefined && after !== undefined && origin.startsWith(before) && origin.endsWith(after);
}

export function endpointVariants(environment: Environment): { fips: boolean; dualStack: boolean } {
  return {
    fips: environment.isTrue('AWS_USE_FIPS_ENDPOINT'),
    dualStack: environment.isTrue('AWS_USE_DUALSTACK_ENDPOINT'),
  };
}

/** The SDK knows each partition's domains. */
function awsUrlOf({ signingName }: ServiceProfile, region: string, environment: Environment): string {
  const { fips, dualStack } = endpointVariants(environment);
  const { name, dnsSuffix, dualStackDnsSuffix } = partition(region);
  // In GovCloud the usual host is the FIPS one.
  const hasFipsHost = fips && (dualStack || name !== 'aws-us-gov');
  return `https://${signingName}${hasFipsHost ? '-fips' : ''}.${region}.${dualStack ? dualStackDnsSuffix : dnsSuffix}`;
}
