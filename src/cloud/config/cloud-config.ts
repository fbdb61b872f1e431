import { UserError } from '../../base/errors.ts';
import { nearest } from '../../base/nearest.ts';
import { Findings } from './findings.ts';
import { parseGcfg, type Entry, type Section } from './gcfg.ts';
import { GLOBAL_KEYS } from './keys.ts';
import { readOverrides, type ServiceOverride } from './overrides.ts';
import { readSection, type ValuesOf } from './section.ts';
import { readTextFile } from '../../base/text-file.ts';

export interface CloudConfig extends ValuesOf<typeof GLOBAL_KEYS> {
  readonly overrides: readonly ServiceOverride[];
}

export interface LoadedConfig {
  readonly config: CloudConfig;
  /** Each starts with its file and line. */
  readonly warnings: readonly string[];
  /** The file and line that set each field of `[Global]`. */
  readonly origins: ReadonlyMap<string, string>;
}

/** Without a file, every key has its default. */
export async function loadCloudConfig(file: string | undefined): Promise<LoadedConfig> {
  if (!file) return parseCloudConfig('');
  const text = await readTextFile(file, 'the cloud config');
  if (text === undefined) {
    throw new UserError(`The cloud config ${file} does not exist. Mount it, or correct --cloud-config.`);
  }
  return parseCloudConfig(text, file);
}

/** Throws one UserError that lists every mistake. */
export function parseCloudConfig(text: string, file = 'cloud config'): LoadedConfig {
  const findings = new Findings(file);
  const { globalEntries, overrideSections } = mergeSections(parseGcfg(text, findings), findings);
  const { values, lines } = readSection(GLOBAL_KEYS, globalEntries, findings);

  if (values.clusterId && values.legacyClusterId && values.clusterId !== values.legacyClusterId) {
    findings.error(
      lines.get('legacyClusterId') ?? 1,
      'KubernetesClusterTag and KubernetesClusterID differ: make them equal, or remove one',
    );
  }
  if (values.sourceArn && !values.roleArn) {
    findings.warn(lines.get('sourceArn') ?? 1, 'SourceARN has no effect without RoleARN');
  }
  const overrides = readOverrides(overrideSections, findings);
  const origins = new Map(Array.from(lines, ([field, line]) => [field, findings.locate(line)]));
  return { config: { ...values, overrides }, warnings: findings.throwIfErrors(), origins };
}

/** Sections of the same name are one section, as in gcfg. */
function mergeSections(
  sections: readonly Section[],
  findings: Findings,
): { globalEntries: Entry[]; overrideSections: Section[] } {
  const globalEntries: Entry[] = [];
  const overrides = new Map<string | undefined, Section>();

  for (const section of sections) {
    const { name, subsection, entries, line } = section;
    if (name.toLowerCase() === 'serviceoverride') {
      const earlier = overrides.get(subsection);
      if (earlier) earlier.entries.push(...entries);
      else overrides.set(subsection, section);
    } else if (name.toLowerCase() !== 'global') {
      const suggestion = nearest(name, ['Global', 'ServiceOverride']);
      findings.warn(
        line,
        `unknown section [${name}] is ignored${suggestion ? `. Did you mean [${suggestion}]?` : ''}`,
      );
    } else if (subsection === undefined) {
      globalEntries.push(...entries);
    } else {
      findings.warn(line, 'this section is ignored, because [Global] takes no name in quotes');
    }
  }
  return { globalEntries, overrideSections: [...overrides.values()] };
}
