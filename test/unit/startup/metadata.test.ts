import assert from 'node:assert/strict';
import { Environment } from '../../../src/cloud/environment/environment.ts';
import { Metadata, metadataOptions } from '../../../src/cloud/environment/metadata.ts';
import { refusal } from '../cli/property.ts';
import { accessFor, override, serve, serveMetadata } from './fixture.ts';

const tokenOf = ({ headers }) => headers['x-aws-ec2-metadata-token'];

describe('Metadata', () => {
  it('has the link-local address by default', () => {
    const urlWith = (variables) => metadataOptions(new Environment(variables)).url;
    assert.equal(urlWith({}), 'http://169.254.169.254');
    assert.equal(urlWith({ AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE: 'IPv6' }), 'http://[fd00:ec2::254]');
    assert.equal(urlWith({ AWS_EC2_METADATA_SERVICE_ENDPOINT: '127.0.0.1:9/latest/' }), 'http://127.0.0.1:9');
  });

  it('keeps its token until the service refuses it', async () => {
    let token = 'first';
    const { url, requests } = await serve((request) => {
      if (request.method === 'PUT') return token;
      return tokenOf(request) === token ? 'value\n' : 401;
    });
    const metadata = new Metadata({ url });
    assert.deepEqual(await Promise.all([metadata.get('a'), metadata.get('b')]), ['value', 'value']);
    token = 'second';
    assert.equal(await metadata.get('c'), 'value');
    assert.deepEqual(requests.map(tokenOf), [undefined, 'first', 'first', 'first', undefined, 'second']);
  });

  for (const [what, reply] of Object.entries({
    403: 403,
    405: 405,
    'a page': '<p>Hello there</p>',
    silence: undefined,
  })) {
    it(`asks without a token when the request for one meets ${what}`, async () => {
      const { url, requests } = await serve(({ method }) => (method === 'PUT' ? reply : 'value'));
      assert.equal(await new Metadata({ url, timeoutMs: 400 }).get('a'), 'value');
      assert.equal(tokenOf(requests.at(-1)), undefined);
    });
  }

  it('tries again when the service is busy', async () => {
    const replies = [404, 503, 'value'];
    const { url } = await serve(() => replies.shift());
    assert.equal(await new Metadata({ url }).get('a'), 'value');
  });

  for (const [what, answer, message, options] of [
    ['is silent', () => {}, /no answer in 50 ms/, { timeoutMs: 50 }],
    ['stops halfway', (_, response) => void response.write('half'), /no answer in 50 ms/, { timeoutMs: 50 }],
    ['wants a token and gives none', () => 401, /hop limit/],
    ['is turned off', () => 403, /did not give a \(HTTP 403\)/],
    ['says nothing', () => '', /empty/],
    ['may not be asked', () => 'value', /AWS_EC2_METADATA_DISABLED/, { disabled: true }],
    ['may not be asked without a token', () => 404, /AWS_EC2_METADATA_V1_DISABLED/, { needsToken: true }],
  ]) {
    it(`says why when the service ${what}`, async () => {
      const { url } = await serve(answer);
      await assert.rejects(new Metadata({ url, ...options }).get('a'), message);
    });
  }
});

describe('zone and region', () => {
  const inZone = (zone: string) => serveMetadata({ 'placement/availability-zone': zone });

  for (const [provider, config, env, region, zone] of [
    ['aws', 'Zone = us-west-2-lax-1a', {}, 'us-west-2', 'us-west-2-lax-1a'],
    ['aws', 'Region = us-gov-west-1', {}, 'us-gov-west-1'],
    ['osc', 'Zone = cloudgouv-eu-west-1c', {}, 'cloudgouv-eu-west-1', 'cloudgouv-eu-west-1c'],
    ['osc', '', { OSC_REGION: 'us-west-1' }, 'us-west-1'],
  ] as const) {
    it(`finds ${region} in the settings, without asking metadata`, async () => {
      const metadata = await inZone('eu-west-2a');
      const access = await accessFor(provider, { config, env: { ...env, ...metadata.env } });
      assert.deepEqual([access.region, access.zone, metadata.requests], [region, zone, []]);
    });
  }

  it('lets Zone win over Region, and says so', async () => {
    const { region, warnings } = await accessFor('aws', { config: 'Zone = eu-west-2a\nRegion = us-east-1' });
    assert.equal(region, 'eu-west-2');
    assert.match(warnings.join(), /^Region in the cloud config is ignored/);
  });

  it('reaches metadata through an override, whatever its Region', async () => {
    const { url } = await inZone('xx-new-1b');
    assert.equal((await accessFor('aws', { config: override('ec2imds', url) })).region, 'xx-new-1');
  });

  for (const provider of ['osc', 'aws'] as const) {
    it(`on ${provider}, refuses a zone of one character or less`, async () => {
      await assert.rejects(
        accessFor(provider, { config: 'Zone = a' }),
        refusal(/:2: Zone must be a full name/),
      );
      for (const zone of ['a', '']) {
        const { env } = await inZone(zone);
        await assert.rejects(accessFor(provider, { config: '', env }), refusal(/which zone.*Set Zone/));
      }
    });

    it(`on ${provider}, takes an unknown region only if metadata confirms it or the check is off`, async () => {
      const config = 'Zone = xx-new-1a\n';
      const [here, elsewhere] = [await inZone('xx-new-1b'), await inZone('eu-west-2a')];
      assert.deepEqual((await accessFor(provider, { config, env: here.env })).warnings, []);
      await assert.rejects(
        accessFor(provider, { config, env: elsewhere.env }),
        refusal(/^Zone .* xx-new-1, .* metadata says eu-west-2\. .* DisableStrictZoneCheck/),
      );
      const { region, warnings } = await accessFor(provider, { config: `${config}DisableStrictZoneCheck` });
      assert.equal(region, 'xx-new-1');
      assert.match(warnings.join(), /not a known .* DisableStrictZoneCheck is set/);
    });
  }

  it('does not ask metadata about an unknown region when the config is complete', async () => {
    const { env, requests } = await inZone('xx-new-1a');
    const config = 'Zone = xx-new-1a\nVPC = v\nSubnetID = s\nKubernetesClusterID = c';
    await assert.rejects(accessFor('aws', { config, env }), refusal(/not a known AWS region/));
    assert.deepEqual(requests, []);
  });

  it('refuses a region that would change the host name, even with the check off', async () => {
    const settings = { config: 'DisableStrictZoneCheck', env: { OSC_REGION: 'a.example/' } };
    await assert.rejects(accessFor('osc', settings), refusal(/^OSC_REGION must give a region/));
  });
});
