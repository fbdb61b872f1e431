import type { Logger } from 'pino';
import { collectDefaultMetrics } from 'prom-client';
import manifest from '../../../package.json' with { type: 'json' };
import type { Context } from '../../base/context.ts';
import { messageOf, UserError } from '../../base/errors.ts';
import { connectKube, type KubeClient } from '../../kube/client.ts';
import { every } from '../../kube/periodic.ts';
import { accessReviewer, readClusterClientCa, tokenReviewer } from '../../kube/reviews.ts';
import { readNamedKeyPair, readPem, servingCertificate } from '../../metrics/certificates.ts';
import { type HttpResponse, type Checks, healthResponse } from '../../metrics/health.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import { type Certificates, SecureServer, type ServerOptions } from '../../metrics/server.ts';
import { tlsPolicy } from '../../metrics/tls-policy.ts';
import type { Flags } from '../flags/flags.ts';
import { authorize, type AuthOptions } from './metrics-auth.ts';

const RELOAD_PERIOD_MS = 60_000;
const REVIEW_LIMITS = { concurrency: 4, requestTimeoutMs: 5000 };

export interface ServingOptions {
  readonly flags: Flags;
  readonly health: { readonly live: Checks; readonly ready: Checks };
  readonly metrics: Metrics;
  readonly log: Logger;
  readonly reloadPeriodMs?: number;
}

/** Opens the HTTPS port, and keeps its certificates current until the signal aborts. */
export async function serve(ctx: Context, options: ServingOptions): Promise<SecureServer> {
  const { flags, metrics, log, reloadPeriodMs = RELOAD_PERIOD_MS } = options;
  const policy = tlsPolicy(
    flags['tls-min-version'],
    flags['tls-cipher-suites'],
    flags['tls-curve-preferences'],
  );
  const authenticator = await reviewClient('authentication-kubeconfig', options);
  const auth = authOptionsOf(
    ctx,
    flags,
    authenticator,
    await reviewClient('authorization-kubeconfig', options),
  );
  const server = new SecureServer({
    policy,
    routes: routesOf(options),
    authorize: (request) => authorize(request, auth),
    onError: (error) => log.error(`Cannot answer on the HTTPS port. ${messageOf(error)}`),
  });

  const readServing = await servingCertificate({
    certFile: flags['tls-cert-file'],
    keyFile: flags['tls-private-key-file'],
    directory: flags['cert-dir'],
    keyType: !policy.ciphers || policy.ciphers.includes('ECDSA') ? 'ec' : 'rsa',
  });
  const readClientCa = clientCaReader(ctx, authenticator, options);
  const readCertificates = async (): Promise<Certificates> => ({
    serving: await readServing(),
    named: await Promise.all(flags['tls-sni-cert-key'].filter(Boolean).map(readNamedKeyPair)),
    clientCa: await readClientCa(),
  });
  server.use(await readCertificates());
  // Files that are caught half replaced fail this, and the old ones stay in use.
  every(reloadPeriodMs, ctx.signal, log, async () => server.use(await readCertificates()));

  const { 'bind-address': address, 'secure-port': port } = flags;
  await server.listen(address, port).catch((error: unknown) => {
    throw new UserError(`Cannot serve HTTPS: ${messageOf(error)}. Change --secure-port or --bind-address.`);
  });
  describeProcess(metrics);
  log.info({ address, port }, 'serving');
  return server;
}

function routesOf({ health, metrics: { registry } }: ServingOptions): ServerOptions['routes'] {
  return new Map<string, (query: URLSearchParams) => HttpResponse | Promise<HttpResponse>>([
    ['/healthz', (query) => healthResponse('healthz', health.live, query)],
    ['/livez', (query) => healthResponse('livez', health.live, query)],
    ['/readyz', (query) => healthResponse('readyz', health.ready, query)],
    [
      '/metrics',
      async () => ({ status: 200, body: await registry.metrics(), contentType: registry.contentType }),
    ],
  ]);
}

function authOptionsOf(
  ctx: Context,
  flags: Flags,
  authenticator?: KubeClient,
  authorizer?: KubeClient,
): AuthOptions {
  const ttl = {
    allowedMs: flags['authorization-webhook-cache-authorized-ttl'],
    deniedMs: flags['authorization-webhook-cache-unauthorized-ttl'],
  };
  return {
    openPaths: flags['authorization-always-allow-paths'],
    reviewToken:
      authenticator && tokenReviewer(ctx, authenticator, flags['authentication-token-webhook-cache-ttl']),
    reviewAccess: authorizer && accessReviewer(ctx, authorizer, ttl),
  };
}

/** As in Go, reviews use their own flag or the pod's identity, and never --kubeconfig. */
async function reviewClient(
  flag: 'authentication-kubeconfig' | 'authorization-kubeconfig',
  { flags, metrics, log }: ServingOptions,
): Promise<KubeClient | undefined> {
  const kubeconfig = flags[flag];
  try {
    return await connectKube({ kubeconfig, kubeconfigFlag: `--${flag}`, metrics, log, ...REVIEW_LIMITS });
  } catch (error) {
    if (kubeconfig) throw error;
    log.warn(`Outside a pod and without --${flag}, a token may not be enough to read /metrics`);
    return undefined;
  }
}

function clientCaReader(
  ctx: Context,
  client: KubeClient | undefined,
  { flags, log }: ServingOptions,
): () => Promise<string | undefined> {
  const file = flags['client-ca-file'];
  if (file) return () => readPem(file, '--client-ca-file');
  if (!client || flags['authentication-skip-lookup']) return () => Promise.resolve(undefined);
  let known: string | undefined;
  let hasWarned = false;
  return async () => {
    try {
      known = await readClusterClientCa(ctx, client);
    } catch (error) {
      const remedy = 'Bind the Role extension-apiserver-authentication-reader, or set --client-ca-file.';
      if (!hasWarned)
        log.warn(`Cannot learn which client certificates to accept. ${remedy} ${messageOf(error)}`);
      hasWarned = true;
    }
    return known;
  };
}

function describeProcess({ registry, buildInfo }: Metrics): void {
  const [major, minor] = manifest.version.split('.');
  const platform = `${process.platform}/${process.arch}`;
  buildInfo.set(
    { major, minor, git_version: `v${manifest.version}`, compiler: `node ${process.version}`, platform },
    1,
  );
  collectDefaultMetrics({ register: registry });
}
