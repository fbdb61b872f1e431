import { nearest } from '../../base/nearest.ts';
import type { CloudService } from '../profiles/profile.ts';
import { ENDPOINT_URL_FORM, parseEndpointUrl } from './endpoint-url.ts';
import type { Findings } from './findings.ts';
import type { Section } from './gcfg.ts';
import { OVERRIDE_KEYS } from './keys.ts';
import { readSection } from './section.ts';

export type OverridableService = CloudService | 'metadata';

export interface ServiceOverride {
  readonly service: OverridableService;
  readonly region: string;
  readonly url: string;
  readonly signingRegion: string;
  readonly signingName: string | undefined;
  /** The file and line of its section. */
  readonly origin: string;
}

/** What `Service` may say: the older endpoint IDs, the SDK's service IDs and Outscale's names. */
export const SERVICE_NAMES: Readonly<Record<OverridableService, readonly [string, ...string[]]>> = {
  compute: ['ec2', 'fcu'],
  loadBalancing: ['elasticloadbalancing', 'Elastic Load Balancing', 'elb', 'lbu'],
  networkLoadBalancing: ['Elastic Load Balancing v2', 'elbv2'],
  oapi: ['api', 'oapi'],
  roles: ['sts'],
  users: ['iam', 'eim'],
  metadata: ['ec2imds', 'ec2metadata'],
};

const REQUIRED = ['service', 'region', 'url', 'signingRegion'] as const;

export function readOverrides(sections: readonly Section[], findings: Findings): ServiceOverride[] {
  const overrides: ServiceOverride[] = [];
  const firstLines = new Map<string, number>();

  for (const { entries, line } of sections) {
    const { values, lines } = readSection(OVERRIDE_KEYS, entries, findings);
    const lineOf = (field: keyof typeof values): number => lines.get(field) ?? line;

    const missing = REQUIRED.filter((field) => !values[field]).map((field) => OVERRIDE_KEYS[field].name);
    if (missing.length > 0) findings.error(line, `this ServiceOverride needs ${missing.join(', ')}`);

    const url = values.url && parseEndpointUrl(values.url);
    if (values.url && !url) findings.error(lineOf('url'), `URL must be ${ENDPOINT_URL_FORM}`);

    const { region, signingRegion, signingName, signingMethod = 'v4' } = values;
    if (signingMethod.toLowerCase() !== 'v4') {
      findings.warn(lineOf('signingMethod'), 'SigningMethod has no effect: calls are always signed with v4');
    }
    if (!values.service || !region) continue;

    const service = serviceNamed(values.service);
    if (!service) findings.warn(lineOf('service'), describeUnused(values.service));

    const target = `${service ?? simplify(values.service)} ${region}`;
    const firstLine = firstLines.get(target);
    if (firstLine === undefined) firstLines.set(target, line);
    else findings.error(line, `line ${firstLine} already overrides this Service in this Region: remove one`);

    if (service && url && signingRegion) {
      overrides.push({ service, region, url, signingRegion, signingName, origin: findings.locate(line) });
    }
  }
  return overrides;
}

function serviceNamed(name: string): OverridableService | undefined {
  return (Object.keys(SERVICE_NAMES) as OverridableService[]).find((service) =>
    SERVICE_NAMES[service].some((spelling) => simplify(spelling) === simplify(name)),
  );
}

/** Lenient, because an override that is not recognised leaves calls going to the public endpoint. */
function simplify(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\p{P}]/gu, '');
}

function describeUnused(name: string): string {
  // Three-letter names are all near one another, and kms or s3 is no typing mistake.
  const suggestion = name.length > 3 ? nearest(name, Object.values(SERVICE_NAMES).flat()) : undefined;
  const problem = 'Service names an API that Outrigger does not call, so this override is ignored';
  return suggestion ? `${problem}. Did you mean ${suggestion}?` : problem;
}
