import type { CloudInfo } from '../../cloud/cloud.ts';
import type { LoadedConfig } from '../../cloud/config/cloud-config.ts';
import { GLOBAL_KEYS } from '../../cloud/config/keys.ts';
import { SERVICE_NAMES } from '../../cloud/config/overrides.ts';
import type { Environment } from '../../cloud/environment/environment.ts';
import { VARIABLES } from '../../cloud/environment/variables.ts';
import type { Access } from '../../cloud/startup/access.ts';
import { missingForDummySelf } from '../../cloud/startup/self.ts';
import type { FlagTable } from '../flags/parser.ts';
import { FLAGS, type Flags } from '../flags/flags.ts';
import { noticesOfNoEffect } from '../flags/inert-flags.ts';
import { HIDDEN } from '../output/secrets.ts';

const SECRET_VARIABLE = /(KEY|KEY_ID|TOKEN|_B64)$/;
/** A proxy may be written without a scheme, and a password may hold any character. */
const USER_IN_URL = /^(\w+:\/\/)?.*@/s;

export interface EffectiveSetting {
  readonly name: string;
  readonly value: string;
  readonly origin: string;
}

/** Those that are given, and those whose default is anything but empty or off. */
export function flagSettings(flags: Flags): EffectiveSetting[] {
  const table: FlagTable = FLAGS;
  const values: Readonly<Record<string, unknown>> = flags;
  const given: ReadonlySet<string> = flags.given;
  return Object.entries(table).flatMap(([name, { type, default: usual = '' }]) => {
    const isInert = noticesOfNoEffect(table, [name]).length > 0;
    if (isInert || (!given.has(name) && ['', 'false'].includes(usual))) return [];
    if (!given.has(name)) return { name: `--${name}`, value: usual, origin: 'default' };
    const value =
      type.placeholder === 'DURATION' ? `${Number(values[name]) / 1000}s` : formatValue(values[name]);
    return {
      name: `--${name}`,
      value: type.placeholder === 'URL' ? withoutUser(value) : value,
      origin: 'command line',
    };
  });
}

export function configSettings({ config, origins }: LoadedConfig): EffectiveSetting[] {
  const globals = Object.entries(GLOBAL_KEYS).flatMap(([field, { name }]) => {
    const value = config[field as keyof typeof GLOBAL_KEYS];
    return value === undefined
      ? []
      : { name, value: formatValue(value), origin: origins.get(field) ?? 'default' };
  });
  const overrides = config.overrides.map(({ service, region, url, origin }) => ({
    name: `ServiceOverride ${SERVICE_NAMES[service][0]} in ${region}`,
    value: withoutUser(url),
    origin,
  }));
  return [...globals, ...overrides];
}

export function variableSettings(environment: Environment): EffectiveSetting[] {
  const names = VARIABLES.flatMap(([known]) => known);
  const lowerCase = names.filter((name) => name.endsWith('_PROXY')).map((name) => name.toLowerCase());
  return [...names, ...lowerCase].flatMap((name) => {
    const { value, origin } = environment.setting(name) ?? {};
    if (value === undefined || origin === undefined) return [];
    const shown = SECRET_VARIABLE.test(name) || name.endsWith('_URI') ? HIDDEN : withoutUser(value);
    return { name, value: shown, origin: origin === name ? 'environment' : origin };
  });
}

/** What start-up works out from all the rest. */
export function cloudSettings(
  { profile, config, region, self, cluster }: CloudInfo,
  { environment, nodeInstanceIds }: Access,
): EffectiveSetting[] {
  const isConfigured = missingForDummySelf(profile, config, environment).length === 0;
  const place = isConfigured ? 'the cloud config' : `instance ${self.id}`;
  const configured = (value: unknown): string | undefined =>
    value === undefined ? undefined : 'the cloud config';
  const origins = {
    region: configured(config.zone ?? config.region) ?? environment.setting(profile.regions.variable)?.origin,
    cluster:
      configured(config.clusterId ?? config.legacyClusterId) ??
      environment.setting(profile.clusterTags.idVariable)?.origin,
  };
  return [
    {
      name: 'region',
      value: region,
      origin: origins.region ?? (nodeInstanceIds?.length ? 'the Nodes' : 'instance metadata'),
    },
    { name: 'network', value: self.vpcId ?? 'none', origin: place },
    { name: 'cluster ID', value: cluster.ids.join(', '), origin: origins.cluster ?? `the tags of ${place}` },
  ];
}

function withoutUser(url: string): string {
  return url.replace(USER_IN_URL, `$1${HIDDEN}@`);
}

function formatValue(value: unknown): string {
  if (value instanceof RegExp) return value.source;
  if (value instanceof Map) return Array.from(value, (pair) => pair.join('=')).join();
  if (Array.isArray(value)) return value.join();
  if (typeof value === 'object' && value !== null) return Object.values(value).join('/');
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean'
    ? String(value)
    : '';
}
