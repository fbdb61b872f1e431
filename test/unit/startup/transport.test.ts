import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { Environment } from '../../../src/cloud/environment/environment.ts';
import { proxyChooser } from '../../../src/cloud/environment/proxy.ts';
import { createMetrics } from '../../../src/metrics/metrics.ts';
import { scratchFile } from '../../support/scratch.ts';
import { afterTest } from '../../support/teardown.ts';
import { clientsFor } from '../drivers/fixture.ts';
import { recordedLog } from '../kube/recorded-log.ts';
import { makeCertificate } from './certificates.ts';
import { accessFor, serveMetadata } from './fixture.ts';

const ctx = { signal: new AbortController().signal, priority: 'urgent' } as const;

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  return server.address().port;
}

/** A cloud under a private authority, at names that only a loopback proxy knows. */
async function hiddenCloud() {
  const authority = await makeCertificate('private authority');
  const serving = await makeCertificate('cloud', { issuer: authority, hosts: ['*.cloud.test'] });
  const [tunnels, calls] = [[], []];
  const tls = { ...serving, ca: authority.cert, requestCert: true, rejectUnauthorized: false };
  const port = await listen(
    createServer(tls, async (request, response) => {
      const action = new URLSearchParams(await text(request)).get('Action');
      calls.push([action ?? request.url, request.socket.getPeerCertificate().subject?.CN]);
      const keys = '<AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>';
      const result = `<${action}Result><Credentials>${keys}</Credentials></${action}Result>`;
      response.end(
        action
          ? `<${action}Response>${result}</${action}Response>`
          : '{"ResponseContext": {}, "PublicIps": []}',
      );
    }),
  );
  const proxy = createPlainServer().on('connect', ({ url, headers }, client) => {
    tunnels.push([url, headers['proxy-authorization']]);
    const upstream = connect(port, '127.0.0.1').on('error', () => client.destroy());
    afterTest(() => [client, upstream].forEach((socket) => socket.destroy()));
    client.on('error', () => upstream.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(upstream).pipe(client);
  });
  const address = `127.0.0.1:${await listen(proxy)}`;
  const env = {
    HTTPS_PROXY: `http://me:pw@${address}`,
    OSC_ENDPOINT_FCU: 'fcu.cloud.test',
    OSC_ENDPOINT_LBU: 'lbu.cloud.test',
    OSC_ENDPOINT_API: 'api.cloud.test',
    AWS_ENDPOINT_URL: 'https://ec2.cloud.test',
    AWS_ENDPOINT_URL_STS: 'https://sts.cloud.test',
  };
  return { authority, tunnels, calls, env };
}

async function apisFor(provider, options) {
  const access = await accessFor(provider, options);
  const settings = { callsPerSecond: 1000, metrics: createMetrics(), log: recordedLog().log };
  return {
    ...access,
    ...clientsFor(access, settings),
  };
}

describe('the cloud transport', () => {
  it('takes STS and EC2 through the proxy under a private authority, and metadata past it', async () => {
    const { authority, tunnels, calls, env } = await hiddenCloud();
    const metadata = await serveMetadata({ 'placement/availability-zone': 'eu-west-2a' });
    const { ec2 } = await apisFor('aws', {
      config: '',
      env: {
        ...env,
        ...metadata.env,
        AWS_CA_BUNDLE: authority.certFile,
        AWS_ACCESS_KEY_ID: '',
        AWS_SECRET_ACCESS_KEY: '',
        AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/r',
        AWS_WEB_IDENTITY_TOKEN_FILE: scratchFile('token', 'jwt'),
      },
    });
    await ec2(ctx, 'DescribeSubnets', {});
    await ec2(ctx, 'DescribeSubnets', {});
    const login = `Basic ${btoa('me:pw')}`;
    assert.deepEqual(tunnels, [
      ['sts.cloud.test:443', login],
      ['ec2.cloud.test:443', login],
    ]);
    assert.deepEqual(
      calls.map(([action]) => action),
      ['AssumeRoleWithWebIdentity', 'DescribeSubnets', 'DescribeSubnets'],
    );
  });

  for (const [source, give] of Object.entries({
    files: ({ certFile, keyFile }) => ({
      env: { OSC_X509_CLIENT_CERT: certFile, OSC_X509_CLIENT_KEY: keyFile },
    }),
    'the profile': ({ cert, key }) => {
      const profile = { x509_client_cert_b64: btoa(cert), x509_client_key_b64: btoa(key) };
      return { files: { '.osc/config.json': JSON.stringify({ default: profile }) } };
    },
  })) {
    it(`shows a client certificate from ${source} to FCU, LBU and OAPI`, async () => {
      const { authority, calls, env } = await hiddenCloud();
      const given = give(await makeCertificate('our account', { issuer: authority }));
      const { ec2, elb, oapi } = await apisFor('osc', {
        ...given,
        env: { ...env, ...given.env, SSL_CERT_FILE: authority.certFile },
      });
      await Promise.all([
        ec2(ctx, 'DescribeSubnets', {}),
        elb(ctx, 'DescribeTags', {}),
        oapi(ctx, 'ReadPublicIps', {}),
      ]);
      assert.deepEqual(
        calls.map(([, name]) => name),
        Array(3).fill('our account'),
      );
    });
  }

  it('refuses an unknown authority, unless told not to check', async () => {
    const { env } = await hiddenCloud();
    await assert.rejects((await apisFor('osc', { env })).ec2(ctx, 'CreateTags', {}), /certificate/);
    const { ec2, warnings } = await apisFor('osc', { env: { ...env, OSC_TLS_SKIP_VERIFY: 'yes' } });
    await ec2(ctx, 'CreateTags', {});
    assert.match(warnings.join(), /OSC_TLS_SKIP_VERIFY is set/);
  });

  for (const [variable, value] of [
    ['HTTPS_PROXY', 'socks5://me:hunter2@127.0.0.1'],
    ['AWS_CA_BUNDLE', '/hunter2/absent.pem'],
    ['OSC_X509_CLIENT_KEY_B64', btoa('hunter2')],
  ]) {
    it(`names a bad ${variable} without quoting it`, async () => {
      const message = new RegExp(`^(?!.*hunter2).*${variable.replace('_B64', '')}`);
      await assert.rejects(accessFor('osc', { env: { [variable]: value } }), { message });
    });
  }
});

describe('proxyChooser', () => {
  for (const [no_proxy, url, isDirect] of [
    ['', 'https://a.example', false],
    ['', 'http://a.example', true],
    ['', 'https://127.0.0.1:8443', true],
    ['*', 'https://a.example', true],
    ['b.example, A.example', 'https://x.a.example', true],
    ['a.example', 'https://xa.example', false],
    ['.a.example', 'https://a.example', false],
    ['*.a.example', 'https://x.a.example', true],
    ['a.example:443', 'https://a.example', true],
    ['a.example:8443', 'https://a.example', false],
    ['fd00::/8,10.0.0.0/8', 'https://10.1.2.3', true],
    ['10.0.0.0/8', 'https://11.1.2.3', false],
    ['fd00::1', 'https://[fd00::1]', true],
  ]) {
    it(`with NO_PROXY="${no_proxy}" sends ${url} ${isDirect ? 'direct' : 'to the proxy'}`, () => {
      const proxyFor = proxyChooser(new Environment({ https_proxy: 'proxy.test:3128', no_proxy }));
      assert.equal(proxyFor(new URL(url))?.href, isDirect ? undefined : 'http://proxy.test:3128/');
    });
  }
});
