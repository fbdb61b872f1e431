import { UserError } from '../base/errors.ts';
import { loadCloudConfig } from '../cloud/config/cloud-config.ts';
import { GLOBAL_KEYS } from '../cloud/config/keys.ts';
import { SERVICE_NAMES } from '../cloud/config/overrides.ts';
import type { Command } from './command.ts';

const HELP = 'Read a cloud config FILE and print the settings that it gives. Calls nothing.';

export const checkConfig: Command = { help: HELP, run };

async function run([file, ...rest]: string[]): Promise<number> {
  if (!file || file.startsWith('-') || rest.length > 0)
    throw new UserError('Usage: outrigger check-config FILE');
  const { config, warnings } = await loadCloudConfig(file);
  for (const warning of warnings) console.error(`warning: ${warning}`);
  for (const [field, { name }] of Object.entries(GLOBAL_KEYS)) {
    const value = config[field as keyof typeof GLOBAL_KEYS];
    if (value !== undefined)
      console.log(`${name} = ${value instanceof RegExp ? value.source : String(value)}`);
  }
  for (const { service, region, url, signingRegion, signingName = 'its usual name' } of config.overrides) {
    console.log(
      `${SERVICE_NAMES[service][0]} in ${region} is at ${url}, signed with ${signingName} for ${signingRegion}`,
    );
  }
  return 0;
}
