import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { freePort } from '../../../sandbox/processes/ports.ts';
import { FLAGS } from '../../../src/cli/flags/flags.ts';
import { parseFlags, withDefaults } from '../../../src/cli/flags/parser.ts';
import { healthChecks } from '../../../src/cli/manager/health-checks.ts';
import { serve } from '../../../src/cli/manager/serving.ts';
import { createMetrics } from '../../../src/metrics/metrics.ts';
import { eventually } from '../../support/eventually.ts';
import { scratchDirectory } from '../../support/scratch.ts';
import { afterTest } from '../../support/teardown.ts';
import { recordedLog } from '../kube/recorded-log.ts';
import { makeCertificate } from '../startup/certificates.ts';
import { visit } from './https.ts';

async function start(args: string[] = [], health = { elections: [], caches: [] }) {
  const port = await freePort();
  const usual = ['--cloud-provider=aws', '--bind-address=127.0.0.1', `--secure-port=${port}`];
  const flags = withDefaults(FLAGS, parseFlags(FLAGS, [...usual, ...args]));
  const stop = new AbortController();
  afterTest(() => stop.abort());
  const { log, messages } = recordedLog();
  const options = { flags, health: healthChecks(health), metrics: createMetrics(), log, reloadPeriodMs: 50 };
  const server = await serve({ signal: stop.signal, priority: 'urgent' }, options);
  afterTest(() => server.close());
  return { port, messages, get: (path = '/healthz', options = {}) => visit(port, path, options) };
}

describe('the HTTPS port', () => {
  it('answers health checks in the form of Kubernetes, and has no other open path', async () => {
    const { get } = await start();
    assert.equal((await get()).body, 'ok');
    assert.equal(
      (await get('/livez?verbose')).body,
      '[+]leaderElection ok\n[+]watches ok\nlivez check passed\n',
    );
    assert.deepEqual([(await get('/metrics')).status, (await get('/debug/pprof/')).status], [403, 404]);
  });

  it('answers while 300 connections are held open, and closes only those of the greediest address', async () => {
    const { port, get } = await start();
    const open = async (localAddress: string) => {
      const socket = connect({ host: '127.0.0.1', port, localAddress }).on('error', () => {});
      afterTest(() => socket.destroy());
      await once(socket.resume(), 'connect');
      return socket;
    };
    const modest = await open('127.0.0.1');
    const greedy = await Promise.all(Array.from({ length: 300 }, () => open('127.0.0.2')));
    assert.equal((await get()).body, 'ok');
    await eventually(() => assert.equal(greedy.filter(({ destroyed }) => !destroyed).length, 254));
    assert.equal(modest.destroyed, false);
  });

  it('refuses a request with more than 16 KiB of headers, and answers the next', async () => {
    const { get } = await start([], { elections: [], caches: [] });
    const padded = (kib) => get('/livez', { headers: { padding: 'x'.repeat(kib * 1024) } });
    assert.deepEqual([(await padded(17)).status, (await padded(15)).status], [431, 200]);
  });

  for (const [what, health, live, ready] of [
    ['start-up is under way', { caches: undefined }, 200, 500],
    ['a watch is stale', { caches: [{ watchAgeMs: 200_000, resource: { plural: 'nodes' } }] }, 200, 500],
    ['a watch is stuck', { caches: [{ watchAgeMs: 700_000, resource: { plural: 'nodes' } }] }, 500, 500],
    ["the leader's Lease has expired", { elections: [{ isLeaseExpired: true }] }, 500, 500],
  ]) {
    it(`is ${live === 200 ? 'alive but not' : 'neither alive nor'} ready when ${what}`, async () => {
      const { get } = await start([], { elections: [], caches: [], ...health });
      assert.deepEqual([(await get('/livez')).status, (await get('/readyz')).status], [live, ready]);
      assert.equal((await get('/readyz?exclude=startup&exclude=watches&exclude=leaderElection')).status, 200);
    });
  }

  it('opens exactly the paths that it is told to', async () => {
    const { get } = await start(['--authorization-always-allow-paths=/met*']);
    assert.deepEqual([(await get('/metrics')).status, (await get('/healthz')).status], [200, 403]);
  });

  it("trusts a client certificate from its authority only, and no proxy's header", async () => {
    const authority = await makeCertificate('authority');
    const { get } = await start([`--client-ca-file=${authority.certFile}`]);
    const statusOf = async (options) => {
      const { cert, key } = await makeCertificate('someone', options);
      return (await get('/metrics', { cert, key })).status;
    };
    const groups = ['others', 'system:masters'];
    assert.equal(await statusOf({ issuer: authority, groups }), 200);
    assert.equal(await statusOf({ issuer: authority }), 403);
    assert.equal(await statusOf({ groups }), 401);
    const headers = { 'x-remote-user': 'admin', 'x-remote-group': 'system:masters' };
    assert.equal((await get('/metrics', { headers })).status, 403);
  });

  it('takes up a new certificate, keeping the old one while only half is replaced', async () => {
    const [old, fresh] = [await makeCertificate('old'), await makeCertificate('new')];
    const { get, messages } = await start([
      `--tls-cert-file=${old.certFile}`,
      `--tls-private-key-file=${old.keyFile}`,
    ]);
    writeFileSync(old.certFile, fresh.cert);
    await eventually(() => assert.match(messages().join(), /not a matching certificate and key/));
    assert.equal((await get()).server, 'old');
    writeFileSync(old.keyFile, fresh.key);
    await eventually(async () => assert.equal((await get()).server, 'new'));
  });

  it('keeps its self-signed certificate in --cert-dir, and picks others by server name', async () => {
    const [directory, named] = [scratchDirectory(), await makeCertificate('named', { hosts: ['a.test'] })];
    const { get } = await start([
      `--cert-dir=${directory}`,
      `--tls-sni-cert-key=${named.certFile},${named.keyFile}`,
    ]);
    const ca = readFileSync(`${directory}/cloud-controller-manager.crt`);
    assert.equal((await get('/healthz', { ca, rejectUnauthorized: true })).server, 'localhost');
    assert.equal((await get('/healthz', { servername: 'a.test' })).server, 'named');
  });

  it('enforces the TLS version, the cipher suites and the curves', async () => {
    const older = { maxVersion: 'TLSv1.2' };
    const modern = await start(['--tls-min-version=VersionTLS13', '--tls-curve-preferences=24']);
    await modern.get('/healthz', { ecdhCurve: 'P-384' });
    await assert.rejects(modern.get('/healthz', older), /protocol version/);
    await assert.rejects(modern.get('/healthz', { ecdhCurve: 'X25519' }), /handshake failure/);

    const suite = 'TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256';
    const narrow = await start([`--tls-cipher-suites=${suite},TLS_RSA_WITH_3DES_EDE_CBC_SHA`]);
    assert.equal((await narrow.get('/healthz', older)).cipher, suite);
    assert.equal((await narrow.get('/healthz', { minVersion: 'TLSv1.3' })).status, 200);
    await assert.rejects(narrow.get('/healthz', { ...older, ciphers: 'ECDHE-RSA-AES128-GCM-SHA256' }));
  });

  for (const arg of [
    '--tls-cipher-suites=TLS_MADE_UP',
    '--tls-curve-preferences=1',
    '--tls-cert-file=/absent.crt',
    '--tls-sni-cert-key=one-file',
    '--client-ca-file=/absent.crt',
    '--authentication-kubeconfig=/absent',
  ]) {
    it(`refuses ${arg} by name`, () => assert.rejects(start([arg]), new RegExp(arg.split('=')[0])));
  }

  it('names the flag when its port is taken', async () => {
    await assert.rejects(start([`--secure-port=${(await start()).port}`]), /EADDRINUSE.*--secure-port/);
  });
});
