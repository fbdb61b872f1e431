import { homedir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { readTextFile, readTextFileIfVisible } from '../../base/text-file.ts';
import type { AccountFileProfile, Profile } from '../profiles/profile.ts';
import { TLS_VARIABLES } from './variables.ts';

export type Variables = Readonly<Record<string, string | undefined>>;

export interface Setting {
  readonly value: string;
  /** Where an operator would change it. */
  readonly origin: string;
}

interface AccountFile {
  readonly path: string;
  readonly text: string;
}

/** The environment variables, with the cloud's account file filling the gaps field by field. */
export class Environment {
  readonly #variables: Variables;
  readonly #accountFile: ReadonlyMap<string, Setting>;

  constructor(variables: Variables, accountFile: ReadonlyMap<string, Setting> = new Map()) {
    this.#variables = variables;
    this.#accountFile = accountFile;
  }

  /** `given` stands in for the account file on disk. */
  static async load(profile: Profile, variables: Variables, given?: AccountFile): Promise<Environment> {
    const bare = new Environment(variables);
    if (!profile.accountFile) return bare;
    const fields = { ...profile.accountFile.fields, ...TLS_VARIABLES[profile.name]?.fields };
    return new Environment(variables, await readAccountFile({ ...profile.accountFile, fields }, bare, given));
  }

  withoutVariables(): Environment {
    return new Environment({}, this.#accountFile);
  }

  get home(): string {
    return this.variable('HOME') ?? homedir();
  }

  /** Charts set unused variables to the empty string, and a Secret made with `echo` ends in a newline. */
  variable(name: string): string | undefined {
    return this.#variables[name]?.trim() || undefined;
  }

  isTrue(name: string): boolean {
    return this.variable(name)?.toLowerCase() === 'true';
  }

  /** The variable, or else the field of the account file that stands in for it. */
  setting(name: string | undefined): Setting | undefined {
    if (name === undefined) return undefined;
    const value = this.variable(name);
    return value === undefined ? this.#accountFile.get(name) : { value, origin: name };
  }
}

async function readAccountFile(
  { pathInHome, pathVariable, nameVariable, fields }: AccountFileProfile,
  environment: Environment,
  given: AccountFile | undefined,
): Promise<Map<string, Setting>> {
  const settings = new Map<string, Setting>();
  const path = given?.path ?? environment.variable(pathVariable) ?? join(environment.home, pathInHome);
  const name = environment.variable(nameVariable) ?? 'default';
  const askedFor = [pathVariable, nameVariable].find((variable) => environment.variable(variable));

  const text =
    given?.text ?? (await (askedFor ? readTextFile : readTextFileIfVisible)(path, 'the profile file'));
  if (text === undefined) {
    if (!askedFor) return settings;
    throw new UserError(`${askedFor} is set, but ${path} does not exist. Mount it, or unset ${askedFor}.`);
  }
  const profiles = parseProfiles(text, path);
  if (!Object.hasOwn(profiles, name) || !isObject(profiles[name])) {
    if (!askedFor && !given) return settings;
    const names = Object.keys(profiles).join(', ') || 'none';
    throw new UserError(
      `${path} has no profile "${name}". Set ${nameVariable} to one that it has: ${names}.`,
    );
  }

  for (const [variable, field] of Object.entries(fields)) {
    const origin = `${field} of profile "${name}" in ${path}`;
    const value = field
      .split('.')
      .reduce<unknown>((parent, key) => (isObject(parent) ? parent[key] : undefined), profiles[name]);
    if (value === undefined || value === null) continue;
    if (typeof value !== 'string' && typeof value !== 'boolean') {
      throw new UserError(`${origin} must be a string in double quotes.`);
    }
    const trimmed = String(value).trim();
    if (trimmed) settings.set(variable, { value: trimmed, origin });
  }
  return settings;
}

function parseProfiles(text: string, path: string): Record<string, unknown> {
  try {
    const profiles: unknown = JSON.parse(text.trim() || '{}');
    if (isObject(profiles)) return profiles;
  } catch {
    // The parser's own message quotes the text around the mistake, which may be the secret key.
  }
  throw new UserError(
    `${path} is not valid. It must be JSON like {"default": {"access_key": "...", "secret_key": "..."}}.`,
  );
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
