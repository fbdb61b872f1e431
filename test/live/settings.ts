import { parseArgs } from 'node:util';
import type { DialectName } from '../../sandbox/cloud/index.ts';

export const USAGE = `Usage: npm run test:live -- --cloud=osc|aws --region=NAME --compute-url=URL --balancing-url=URL
         --vpc=ID --subnet=ID [--oapi-url=URL] [--instance=ID] [--yes]

The keys come from LIVE_ACCESS_KEY and LIVE_SECRET_KEY, with LIVE_SESSION_TOKEN if they are temporary.
Nothing has a default. Without --yes, it says what it would create and contacts nothing. See docs/clouds.md.`;

const REQUIRED = ['cloud', 'region', 'compute-url', 'balancing-url', 'vpc', 'subnet'] as const;

export interface Settings {
  readonly cloud: DialectName;
  readonly region: string;
  readonly computeUrl: string;
  readonly balancingUrl: string;
  /** Outscale's own API, up to `/api/v1`. */
  readonly oapiUrl?: string;
  readonly credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  readonly vpcId: string;
  readonly subnetId: string;
  /** A spare machine to put behind the balancers. */
  readonly instanceId?: string;
  readonly isConfirmed: boolean;
}

/** The keys have variables of their own, so that an account which the shell is logged in to is never used. */
export function readSettings(args: string[], env: NodeJS.ProcessEnv): Settings {
  const texts = Object.fromEntries(
    [...REQUIRED, 'oapi-url', 'instance'].map((name) => [name, { type: 'string' }]),
  );
  const { values } = parseArgs({ args, options: { ...texts, yes: { type: 'boolean' } } });
  const missing = [
    ...REQUIRED.filter((name) => !values[name]).map((name) => `--${name}`),
    ...['LIVE_ACCESS_KEY', 'LIVE_SECRET_KEY'].filter((name) => !env[name]),
  ];
  if (missing.length > 0) throw new Error(`Missing: ${missing.join(', ')}.`);
  if (values.cloud !== 'osc' && values.cloud !== 'aws') throw new Error('--cloud must be osc or aws.');
  for (const name of ['compute-url', 'balancing-url', 'oapi-url'].filter((each) => each in values)) {
    if (!/^https?:\/\/[^/]/.test(values[name])) throw new Error(`--${name} must be a whole URL.`);
  }
  if (values['oapi-url'] && values.cloud !== 'osc') throw new Error('--oapi-url goes with --cloud=osc.');
  return {
    cloud: values.cloud,
    region: values.region,
    computeUrl: values['compute-url'],
    balancingUrl: values['balancing-url'],
    oapiUrl: values['oapi-url']?.replace(/(\/api\/v1)?\/?$/, '/api/v1'),
    credentials: {
      accessKeyId: env.LIVE_ACCESS_KEY,
      secretAccessKey: env.LIVE_SECRET_KEY,
      sessionToken: env.LIVE_SESSION_TOKEN,
    },
    vpcId: values.vpc,
    subnetId: values.subnet,
    instanceId: values.instance,
    isConfirmed: values.yes === true,
  };
}
