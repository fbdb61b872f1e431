import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { PROFILES } from '../../../src/cloud/profile.ts';
import type { ProviderName } from '../../../src/cloud/profiles/profile.ts';
import { resolveAccess } from '../../../src/cloud/startup/access.ts';
import { NOWHERE } from '../../support/environment.ts';
import { scratchDirectory, scratchFile } from '../../support/scratch.ts';
import { afterTest } from '../../support/teardown.ts';
import { recordedLog } from '../kube/recorded-log.ts';

/** Both clouds have this region, and both read these variables. */
export const ZONE = 'Zone = eu-west-2a\n';
export const KEYS = { AWS_ACCESS_KEY_ID: 'aws-env', AWS_SECRET_ACCESS_KEY: 'hunter2' };

/** Runs the first step of start-up. `config` follows `[Global]`, and `files` go in a new home. */
export async function accessFor(provider: ProviderName, { config = ZONE, env = {}, files = {} } = {}) {
  const HOME = scratchDirectory();
  for (const [path, contents] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(HOME, path)), { recursive: true });
    writeFileSync(join(HOME, path), contents);
  }
  const { log, lines } = recordedLog();
  const access = await resolveAccess({
    profile: PROFILES[provider],
    configFile: scratchFile('cloud.conf', `[Global]\n${config}`),
    env: { HOME, AWS_EC2_METADATA_SERVICE_ENDPOINT: NOWHERE, ...KEYS, ...env },
    log,
  });
  return { ...access, warnings: lines.flatMap(({ level, msg }) => (level === 40 ? [msg] : [])) };
}

export function override(Service: string, URL: string, keys = {}) {
  const all = { Service, URL, Region: 'eu-west-2', SigningRegion: 'eu-west-2', ...keys };
  const lines = Object.entries(all).map(([key, value]) => `${key} = ${value}\n`);
  return `[ServiceOverride "${Service}"]\n${lines.join('')}`;
}

/** A loopback server. `answer` gives a body, a status, both in an array, or nothing to leave the reply open. */
export async function serve(answer: (request, response) => unknown) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers, socket } = incoming;
    const body = await text(incoming);
    const request = { method, url, headers, socket, body, form: new URLSearchParams(body) };
    requests.push(request);
    const reply = answer(request, response);
    if (typeof reply === 'string') response.end(reply);
    else if (typeof reply === 'number') response.writeHead(reply).end();
    else if (Array.isArray(reply)) response.writeHead(reply[0]).end(reply[1]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** Answers with 100 MiB on one line, or as much of it as the client takes. */
export function flood(response, status: number) {
  const body = Readable.from(Array(100).fill(Buffer.alloc(2 ** 20, 'x')));
  pipeline(body, response.writeHead(status), () => {});
}

/** A metadata service without tokens that knows these paths, and the variable that leads to it. */
export async function serveMetadata(values: Record<string, string>) {
  const { url, requests } = await serve(
    (request) => values[request.url.replace('/latest/meta-data/', '')] ?? 404,
  );
  return { url, requests, env: { AWS_EC2_METADATA_SERVICE_ENDPOINT: url } };
}
