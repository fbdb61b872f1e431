import { UserError } from '../../../base/errors.ts';
import { Environment } from '../../environment/environment.ts';
import type { KeyVariables, Profile } from '../../profiles/profile.ts';
import { keysFromEnvironment, staticKeys } from './keys.ts';
import type { CredentialSource } from './source.ts';

/** Named values that are kept outside the pod, as `--credentials-secret` names them. */
export interface SecretStore {
  readonly title: string;
  read(): Promise<ReadonlyMap<string, string>>;
}

const ACCOUNT_FILE = 'config.json';

// In the older of Outscale's two layouts `access_key` holds the secret key, so the layout is detected by
// `key_id`.
const CHART_LAYOUTS: readonly KeyVariables[] = [
  { accessKey: 'key_id', secretKey: 'access_key' },
  { accessKey: 'access_key', secretKey: 'secret_key' },
];

/** The environment, with the Secret's profile file, if it has one, in place of the mounted one. */
export async function environmentWith(
  store: SecretStore,
  profile: Profile,
  variables: Parameters<typeof Environment.load>[1],
): Promise<{ environment: Environment; keys: CredentialSource }> {
  const entries = await store.read();
  const text = profile.accountFile && entries.get(ACCOUNT_FILE);
  const file = text === undefined ? undefined : { text, path: `${ACCOUNT_FILE} of ${store.title}` };
  const environment = await Environment.load(profile, variables, file);

  const layouts = [...CHART_LAYOUTS, ...profile.credentials.keyVariables];
  const keys =
    keysInEntries(store.title, entries, layouts) ??
    (file && keysFromEnvironment(profile, environment.withoutVariables()));
  if (keys) return { environment, keys: { ...keys, origin: store.title } };
  const pairs = layouts.map(({ accessKey, secretKey }) => `${accessKey} and ${secretKey}`);
  const choices = [...pairs, ...(profile.accountFile ? [ACCOUNT_FILE] : [])].join('; ');
  throw new UserError(`There is no access key in ${store.title}. Give it one of these: ${choices}.`);
}

function keysInEntries(
  title: string,
  entries: ReadonlyMap<string, string>,
  layouts: readonly KeyVariables[],
): CredentialSource | undefined {
  const values = new Map([...entries].map(([name, value]) => [name.toLowerCase(), value.trim()]));
  const valueOf = (name = ''): string | undefined => values.get(name.toLowerCase()) || undefined;
  const layout = layouts.find(({ accessKey }) => valueOf(accessKey));
  const accessKeyId = valueOf(layout?.accessKey);
  if (!layout || !accessKeyId) return undefined;
  const secretAccessKey = valueOf(layout.secretKey);
  if (!secretAccessKey) {
    throw new UserError(`There is ${layout.accessKey} but no ${layout.secretKey} in ${title}. Add it.`);
  }
  return staticKeys(title, { accessKeyId, secretAccessKey, sessionToken: valueOf(layout.sessionToken) });
}
