// Leader migration: controllers that kube-controller-manager also has run only under a Lease shared with it.

import { UserError } from '../../base/errors.ts';
import { readTextFile } from '../../base/text-file.ts';
import { isObject } from '../../cloud/environment/environment.ts';
import type { ControllerDef } from './definition.ts';

export interface Migration {
  readonly leaseName: string;
  /** Those that need the migration Lease as well as the main one. */
  readonly migrating: readonly ControllerDef[];
  /** Those that stay with another component, and do not run here. */
  readonly elsewhere: readonly ControllerDef[];
}

const DEFAULT_LEASE = 'cloud-provider-extraction-migration';
const OUR_COMPONENTS = ['cloud-controller-manager', '*'];

export async function planMigration(
  chosen: readonly ControllerDef[],
  configFile: string | undefined,
): Promise<Migration> {
  if (!configFile) {
    return { leaseName: DEFAULT_LEASE, migrating: chosen.filter(({ migrates }) => migrates), elsewhere: [] };
  }
  const { leaderName, leaders } = await readConfig(configFile);
  // The file is shared with kube-controller-manager, so it may use any spelling and name controllers not ours.
  const componentOf = ({ name, alias }: ControllerDef): string | undefined =>
    leaders.find((leader) => [name, alias, `${alias}-controller`].includes(leader.name))?.component;
  const listed = chosen.filter((def) => componentOf(def) !== undefined);
  const migrating = listed.filter((def) => OUR_COMPONENTS.includes(componentOf(def) ?? ''));
  return {
    leaseName: leaderName,
    migrating,
    elsewhere: listed.filter((def) => !migrating.includes(def)),
  };
}

interface Leader {
  readonly name: string;
  readonly component: string;
}

async function readConfig(file: string): Promise<{ leaderName: string; leaders: Leader[] }> {
  const mistake = (what: string): UserError => new UserError(`--leader-migration-config=${file}: ${what}.`);
  const text = await readTextFile(file, 'the leader migration config');
  if (text === undefined) throw mistake('there is no such file');
  // Loaded on demand, since it is large.
  const { default: yaml } = await import('yaml');
  let config: unknown;
  try {
    config = yaml.parse(text, { logLevel: 'error' });
  } catch {
    throw mistake('this is not YAML');
  }
  const { leaderName, controllerLeaders: leaders, resourceLock = 'leases' } = isObject(config) ? config : {};
  if (typeof leaderName !== 'string' || !leaderName) throw mistake('leaderName must name the Lease');
  if (resourceLock !== 'leases') throw mistake('resourceLock must be leases');
  if (!Array.isArray(leaders) || leaders.length === 0 || !leaders.every(isLeader)) {
    throw mistake('controllerLeaders must be a list of items, each with a name and a component');
  }
  return { leaderName, leaders };
}

function isLeader(item: unknown): item is Leader {
  return isObject(item) && typeof item.name === 'string' && typeof item.component === 'string';
}
