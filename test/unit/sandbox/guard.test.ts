import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns';
import { lookup as lookupPromise, Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, get, request } from 'node:http';
import { connect, Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { promisify } from 'node:util';
import { withoutCloudAccess } from '../../../sandbox/processes/environment.ts';
import { Program } from '../../../sandbox/processes/program.ts';
import { childEnvironment, foreignEnvironment } from '../../support/environment.ts';
import { outsideGuard } from '../../support/guard/exemption.ts';
import { takeRefusals } from '../../support/guard/journal.ts';
import { ALSO_FORBIDDEN, mayConnect, mayLookUp } from '../../support/guard/policy.ts';
import { scratchFile } from '../../support/scratch.ts';
import { afterTest } from '../../support/teardown.ts';

const REFUSED = { code: 'ENETGUARD' };

// A broken guard must not be able to leak, so these tests aim only at loopback servers of their own.
function forbid(target) {
  process.env[ALSO_FORBIDDEN] = target;
  afterTest(() => Reflect.deleteProperty(process.env, ALSO_FORBIDDEN));
}

async function forbiddenServer() {
  const server = createServer((_request, response) => response.setHeader('connection', 'close').end('hello'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close());
  const { port } = server.address();
  const target = { port, address: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}/`, connections: 0 };
  server.on('connection', () => target.connections++);
  forbid(target.address);
  return target;
}

async function datagramSocket() {
  const socket = createSocket('udp4');
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  afterTest(() => socket.close());
  return socket;
}

describe('the network guard', () => {
  describe('policy', () => {
    for (const host of ['127.0.0.1', '127.8.9.10', '::1', '::ffff:127.0.0.1', 'localhost', 'LocalHost']) {
      it(`allows ${host}`, () => assert.equal(mayConnect(host, 80), true));
    }
    for (const host of [
      '192.0.2.1',
      '2001:db8::1',
      '::ffff:192.0.2.1',
      '127.0.0.1.test',
      'a.localhost',
      '0',
    ]) {
      it(`refuses ${host}`, () => assert.equal(mayConnect(host, 80), false));
    }
    it('allows a lookup only if it sends no DNS query', () => {
      assert.deepEqual(['0.0.0.0', 'localhost', 'cloud.test'].map(mayLookUp), [true, true, false]);
    });
  });

  const clients = {
    'net.connect': ({ port }) => once(connect(port, '127.0.0.1'), 'connect'),
    'Socket.connect': ({ port }) => once(new Socket().connect(port, '127.0.0.1'), 'connect'),
    'tls.connect': ({ port }) => once(connectTls({ port, host: '127.0.0.1' }), 'secureConnect'),
    'http.get': ({ url }) => once(get(url), 'response'),
    fetch: ({ url }) => fetch(url).catch((error) => Promise.reject(error.cause)),
  };
  for (const [name, reach] of Object.entries(clients)) {
    it(`stops ${name} before it connects`, async () => {
      const server = await forbiddenServer();
      await assert.rejects(reach(server), REFUSED);
      assert.deepEqual(takeRefusals(), [`a connection to ${server.address}`]);
      assert.equal(server.connections, 0);
    });
  }

  it('stops lookups, and leaves allowed ones as they were', async () => {
    assert.deepEqual(await promisify(lookup)('127.0.0.1'), { address: '127.0.0.1', family: 4 });
    forbid('localhost');
    await assert.rejects(promisify(lookup)('localhost'), REFUSED);
    await assert.rejects(lookupPromise('localhost'), REFUSED);
    assert.deepEqual(takeRefusals(), ['a lookup of localhost', 'a lookup of localhost']);
  });

  it('stops every DNS query', async () => {
    const resolver = new Resolver({ timeout: 100, tries: 1 });
    resolver.setServers([`127.0.0.1:${(await datagramSocket()).address().port}`]);
    await assert.rejects(resolver.resolve4('cloud.test'), REFUSED);
    assert.deepEqual(takeRefusals(), ['a DNS query for cloud.test']);
  });

  it('stops datagrams', async () => {
    const socket = await datagramSocket();
    const { port } = socket.address();
    forbid(`127.0.0.1:${port}`);
    assert.throws(() => socket.send('hello', port, '127.0.0.1'), REFUSED);
    assert.deepEqual(takeRefusals(), [`a datagram to 127.0.0.1:${port}`]);
  });

  it('exempts an install, but not what runs beside it', async () => {
    const server = await forbiddenServer();
    const install = outsideGuard(async () => (await fetch(server.url)).text());
    await assert.rejects(clients['http.get'](server), REFUSED);
    assert.equal(await install, 'hello');
    assert.equal(takeRefusals().length, 1);
  });

  for (const kind of ['scrubbed', 'inherited']) {
    it(`follows a Node child whose environment is ${kind}`, async () => {
      const server = await forbiddenServer();
      const env = kind === 'scrubbed' ? childEnvironment({ [ALSO_FORBIDDEN]: server.address }) : undefined;
      await new Program(process.execPath, ['-e', `fetch('${server.url}').catch(() => {})`], { env }).exited;
      assert.deepEqual(takeRefusals(), [`a connection to ${server.address}`]);
      assert.equal(server.connections, 0);
    });
  }

  it('gives other children a proxy that forwards nothing', async () => {
    const server = await forbiddenServer();
    const { HTTP_PROXY, HTTPS_PROXY } = await foreignEnvironment();
    const [plain] = await once(get(HTTP_PROXY, { path: server.url }), 'response');
    const [tunnel, socket] = await once(
      request(HTTPS_PROXY, { method: 'CONNECT', path: server.address }).end(),
      'connect',
    );
    plain.resume();
    socket.destroy();
    assert.deepEqual([plain.statusCode, tunnel.statusCode, server.connections], [403, 403, 0]);
    assert.deepEqual(takeRefusals(), [`a request for ${server.url}`, `a tunnel to ${server.address}`]);
  });

  it('fails the test that swallowed a refusal, and only that test', async () => {
    const server = await forbiddenServer();
    const spec = scratchFile(
      'swallows.test.cjs',
      `it('swallows', () => fetch('${server.url}').catch(() => {})); it('is innocent', () => {});`,
    );
    const mocha = new Program(process.execPath, ['node_modules/mocha/bin/mocha.js', '--no-color', spec], {
      env: childEnvironment({ [ALSO_FORBIDDEN]: server.address, NODE_OPTIONS: undefined }),
    });
    assert.equal((await mocha.exited).code, 1);
    assert.match(mocha.output, /1\) swallows:\s+Error: the network guard refused a connection to 127/);
    assert.match(mocha.output, /✔ is innocent/);
    assert.match(mocha.tail(1), /^\d passed, 1 failed$/);
  });

  it('keeps keys and proxies from children', () => {
    const env = { AWS_PROFILE: 'x', OSC_SECRET_KEY: 'x', https_proxy: 'x', KUBECONFIG: 'x', LANG: 'C' };
    assert.deepEqual(withoutCloudAccess(env), { LANG: 'C' });
  });

  it('never leaves a child with the default metadata address', () => {
    const env = childEnvironment({ AWS_EC2_METADATA_SERVICE_ENDPOINT: undefined });
    assert.equal(new URL(env.AWS_EC2_METADATA_SERVICE_ENDPOINT).hostname, '127.0.0.1');
  });
});
