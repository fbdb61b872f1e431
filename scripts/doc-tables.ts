import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { groupBy, unique } from '../src/base/lists.ts';
import { AUTOSCALER_FLAGS } from '../src/cli/autoscaler.ts';
import { CONTROLLERS } from '../src/cli/controllers/table.ts';
import { DOCTOR_FLAGS } from '../src/cli/doctor/doctor.ts';
import { type FlagTable, usageOf } from '../src/cli/flags/parser.ts';
import { FLAGS } from '../src/cli/flags/flags.ts';
import { INERT_FLAGS, NO_EFFECT } from '../src/cli/flags/inert-flags.ts';
import { INSPECT_FLAGS } from '../src/cli/tools/inspect.ts';
import { ORPHANS_FLAGS } from '../src/cli/tools/orphans.ts';
import { PLAN_FLAGS } from '../src/cli/tools/plan.ts';
import { STATUS_FLAGS } from '../src/cli/tools/status.ts';
import { TEARDOWN_FLAGS } from '../src/cli/tools/teardown.ts';
import { GLOBAL_KEYS, OVERRIDE_KEYS } from '../src/cloud/config/keys.ts';
import { SERVICE_NAMES } from '../src/cloud/config/overrides.ts';
import type { KeyTable } from '../src/cloud/config/section.ts';
import { CAPABILITIES } from '../src/cloud/dispatch/capability-table.ts';
import { catalogueOf } from '../src/cloud/dispatch/catalogue.ts';
import { VARIABLES } from '../src/cloud/environment/variables.ts';
import type { Capability } from '../src/cloud/model/capabilities.ts';
import { PROFILES } from '../src/cloud/profile.ts';
import type { Profile } from '../src/cloud/profiles/profile.ts';
import { type Annotation, ANNOTATIONS } from '../src/loadbalancer/spec/annotations.ts';
import { keyFor } from '../src/loadbalancer/spec/spelling.ts';
import { METRIC_DEFINITIONS } from '../src/metrics/metrics.ts';

/** What goes between `<!-- table NAME -->` and `<!-- end -->` in a page under docs/. */
export const TABLES: Readonly<Record<string, () => string>> = {
  flags: () => flagTables(FLAGS),
  'status-flags': () => flagTable(Object.entries(STATUS_FLAGS)),
  'inspect-flags': () => flagTable(Object.entries(INSPECT_FLAGS)),
  'plan-flags': () => flagTable(Object.entries(PLAN_FLAGS)),
  'doctor-flags': () => flagTable(Object.entries(DOCTOR_FLAGS)),
  'orphans-flags': () => flagTable(Object.entries(ORPHANS_FLAGS)),
  'teardown-flags': () => flagTable(Object.entries(TEARDOWN_FLAGS)),
  'autoscaler-flags': () => flagTable(Object.entries(AUTOSCALER_FLAGS)),
  'inert-flags': () => inertFlagTable(INERT_FLAGS),
  controllers: () =>
    table(CONTROLLERS, (c) => ({ Name: code(c.alias, c.name), Account: code(c.account), Job: c.help })),
  'global-keys': () => keyTable(GLOBAL_KEYS),
  'override-keys': () => keyTable(OVERRIDE_KEYS),
  'service-names': () =>
    Object.values(SERVICE_NAMES)
      .map((names) => `- ${code(...names)}`)
      .join('\n'),
  environment: () => table(VARIABLES, ([names, help]) => ({ Variable: code(...names), Meaning: help })),
  metrics: metricTable,
  capabilities: capabilityTable,
  'nodepool-fields': () => fieldTable('nodepools'),
  'machine-fields': () => fieldTable('machines'),
  annotations: () =>
    table<Annotation>(Object.values(ANNOTATIONS), (a) => ({
      Key: code(...a.names.map((name) => keyFor(name, isOutscaleOnly(a, name) ? 'osc' : 'aws'))),
      For: (a.balancerTypes ?? ['CLB', 'NLB', 'LBU']).join(', '),
      Default: a.default,
      Meaning: `${a.help} Write ${a.type.expects}.`,
    })),
};

/** On Outscale either prefix works. The one shown is the one that its own documentation uses. */
function isOutscaleOnly({ balancerTypes }: Annotation, name: string): boolean {
  return (
    balancerTypes?.join() === 'LBU' ||
    ['subnet-id', 'security-group'].includes(name) ||
    name.includes('-oos-')
  );
}

/** The keys of a row are the headings. */
function table<Item>(items: readonly Item[], rowOf: (item: Item) => Record<string, string>): string {
  const rows = items.map(rowOf);
  const headings = Object.keys(rows[0] ?? {});
  return [headings, headings.map(() => '---'), ...rows.map((row) => Object.values(row).map(escapeCell))]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');
}

function escapeCell(text: string): string {
  return text
    .replace(/`[^`]*`|[<*]/g, (part) => (part.length > 1 ? part : `\\${part}`))
    .replaceAll('|', '\\|');
}

function code(...words: (string | undefined)[]): string {
  return words.flatMap((word) => (word ? `\`${word}\`` : [])).join(', ');
}

function flagTables(flags: FlagTable): string {
  const groups = groupBy(Object.entries(flags), ([, { group }]) => group);
  groups.delete(NO_EFFECT);
  return Array.from(groups, ([group, entries]) => `### ${group}\n\n${flagTable(entries)}`).join('\n\n');
}

function flagTable(entries: readonly [string, FlagTable[string]][]): string {
  return table(entries, ([name, flag]) => ({
    Flag: code(flag.short && `-${flag.short}`, usageOf(name, flag)),
    Default: flag.default === undefined ? 'required' : code(flag.default),
    Meaning: flag.help,
  }));
}

function inertFlagTable(flags: FlagTable): string {
  const byReason = groupBy(Object.entries(flags), ([, { help }]) => help);
  return table([...byReason], ([Why, entries]) => ({
    Flags: code(...entries.map(([name]) => `--${name}`)),
    Why,
  }));
}

function keyTable(keys: KeyTable): string {
  return table(Object.values(keys), (key) => ({
    Key: code(key.name),
    Default: code(key.default),
    Meaning: key.help,
  }));
}

function metricTable(): string {
  const metrics = Object.values(METRIC_DEFINITIONS).toSorted((a, b) => a.name.localeCompare(b.name, 'en'));
  return table(metrics, (m) => ({
    Metric: code(m.name),
    Type: m.type,
    Labels: code(...m.labels),
    Meaning: m.help,
  }));
}

function capabilityTable(): string {
  return table(Object.keys(CAPABILITIES) as Capability[], (name) => ({
    Capability: code(name),
    Adds: CAPABILITIES[name].adds,
    'Without it': CAPABILITIES[name].without,
    'On Outscale': rightsFor(name, PROFILES.osc),
    'On AWS': rightsFor(name, PROFILES.aws),
  }));
}

function rightsFor(name: Capability, profile: Profile): string {
  if (!profile.rights.capabilities.includes(name)) return '';
  const catalogue = catalogueOf(profile);
  const needs = CAPABILITIES[name].operations
    .flatMap(
      (operation) =>
        catalogue
          .get(operation)
          ?.map(({ right }) => code(right))
          .join(' or ') ?? [],
    )
    .map((rights) => rights.replaceAll('elasticloadbalancing:', 'elb:'));
  return unique(needs).join('; ');
}

interface Schema {
  readonly type: string;
  readonly description?: string;
  readonly default?: string | number;
  readonly enum?: readonly string[];
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, Schema>>;
}

function fieldTable(plural: string): string {
  const text = readFileSync(new URL(`../config/crds/${plural}.yaml`, import.meta.url), 'utf8');
  const crd = parse(text) as { spec: { versions: [{ schema: { openAPIV3Schema: Schema } }] } };
  return table(fieldsOf(crd.spec.versions[0].schema.openAPIV3Schema), (row) => row);
}

/** A row for each field that has a description. It is required only if all that hold it are. */
function fieldsOf(parent: Schema, prefix = '', isParentRequired = true): Record<string, string>[] {
  return Object.entries(parent.properties ?? {}).flatMap(([name, field]) => {
    const isRequired = isParentRequired && (parent.required?.includes(name) ?? false);
    if (!field.description) return fieldsOf(field, `${prefix}${name}.`, isRequired);
    return {
      Field: code(prefix + name),
      Type: field.type,
      Default: isRequired ? 'required' : code(field.default?.toString()),
      Meaning: field.description + (field.enum ? ` One of ${code(...field.enum)}.` : ''),
    };
  });
}
