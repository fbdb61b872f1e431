import assert from 'node:assert/strict';
import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingClient } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { Endpoints } from '../../../src/cloud/environment/endpoints.ts';
import { PROFILES } from '../../../src/cloud/profile.ts';
import { parseEndpointUrl } from '../../../src/cloud/config/endpoint-url.ts';
import { forAll, refusal, textOf } from '../cli/property.ts';
import { accessFor, override, ZONE } from './fixture.ts';

// Resolving an endpoint connects to nothing, so the public ones can be checked as values.
describe('endpoints', () => {
  for (const [provider, zone, service, url, signingName, env] of [
    ['osc', 'eu-west-2a', 'compute', 'https://fcu.eu-west-2.outscale.com', 'ec2'],
    ['osc', 'us-east-2b', 'loadBalancing', 'https://lbu.us-east-2.outscale.com', 'elasticloadbalancing'],
    ['osc', 'cloudgouv-eu-west-1a', 'oapi', 'https://api.cloudgouv-eu-west-1.outscale.com/api/v1', 'api'],
    [
      'osc',
      'eu-west-2a',
      'compute',
      'https://fcu.eu-west-2.outscale.com',
      'ec2',
      { AWS_ENDPOINT_URL: 'a.example' },
    ],
    [
      'aws',
      'eu-west-2a',
      'compute',
      'https://ec2.eu-west-2.amazonaws.com',
      'ec2',
      { OSC_ENDPOINT_FCU: 'a.example' },
    ],
    [
      'aws',
      'cn-north-1a',
      'loadBalancing',
      'https://elasticloadbalancing.cn-north-1.amazonaws.com.cn',
      'elasticloadbalancing',
    ],
    [
      'aws',
      'us-east-1a',
      'compute',
      'https://ec2-fips.us-east-1.amazonaws.com',
      'ec2',
      { AWS_USE_FIPS_ENDPOINT: 'true' },
    ],
  ] as const) {
    it(`defaults to ${url}${env ? ` with ${Object.keys(env)}` : ''}`, async () => {
      const access = await accessFor(provider, { config: `Zone = ${zone}`, env });
      assert.deepEqual(access.endpoint(service), { url, signingName, signingRegion: zone.slice(0, -1) });
    });
  }

  it("defaults on AWS to the hosts that the SDK's own clients would call", () => {
    const clients = {
      compute: EC2Client,
      loadBalancing: ElasticLoadBalancingClient,
      networkLoadBalancing: ElasticLoadBalancingV2Client,
    };
    for (const [service, Client] of Object.entries(clients)) {
      const { endpointProvider } = new Client({ region: 'us-east-1' }).config;
      for (const region of [...PROFILES.aws.regions.known, 'eusc-de-east-1', 'us-iso-east-1', 'xx-new-1'])
        for (const UseFIPS of [false, true])
          for (const UseDualStack of [false, true]) {
            const environment = {
              setting: () => undefined,
              isTrue: (name) => (name.includes('FIPS') ? UseFIPS : UseDualStack),
            };
            const endpoints = new Endpoints({ profile: PROFILES.aws, region, overrides: [], environment });
            assert.equal(
              endpoints.resolve(service).url,
              endpointProvider({ Region: region, UseFIPS, UseDualStack }).url.origin,
            );
          }
    }
  });

  it('prefers an override to a variable, and a variable to the profile file', async () => {
    const endpoints = { fcu: 'file.example', lbu: 'file.example', api: 'file.example' };
    const access = await accessFor('osc', {
      config:
        ZONE + override('ec2', 'https://config.example', { SigningName: 'fcu', SigningRegion: 'other' }),
      env: { OSC_ENDPOINT_FCU: 'env.example', OSC_ENDPOINT_LBU: 'env.example:8080/', OSC_PROTOCOL: 'http' },
      files: { '.osc/config.json': JSON.stringify({ default: { endpoints } }) },
    });
    assert.deepEqual(
      ['compute', 'loadBalancing', 'oapi'].map((service) => Object.values(access.endpoint(service))),
      [
        ['https://config.example', 'fcu', 'other'],
        ['http://env.example:8080', 'elasticloadbalancing', 'eu-west-2'],
        ['http://file.example/api/v1', 'api', 'eu-west-2'],
      ],
    );
  });

  for (const [settings, origin] of [
    [{ env: { OSC_ENDPOINT_FCU: 'a.example' } }, 'OSC_ENDPOINT_FCU'],
    [{ env: { OSC_ENDPOINT_EIM: 'a.example' } }, 'OSC_ENDPOINT_EIM'],
    [{ config: ZONE + override('fcu', 'a.example') }, 'cloud.conf:3'],
    [{ config: ZONE + override('lbu', 'a.example', { Region: 'elsewhere' }) }, 'cloud.conf:3'],
  ] as const) {
    it(`never falls back to public Outscale after ${JSON.stringify(settings)}`, async () => {
      const access = await accessFor('osc', settings);
      const message = new RegExp(`^LBU has no endpoint: .*${origin} overrides .* Set OSC_ENDPOINT_LBU`);
      assert.throws(() => access.endpoint('loadBalancing'), refusal(message));
    });
  }

  it('does not take a public Outscale endpoint, spelt out, for a private installation', async () => {
    const access = await accessFor('osc', { env: { OSC_ENDPOINT_API: 'api.eu-west-2.outscale.com/api/v1' } });
    assert.equal(access.endpoint('oapi').url, 'https://api.eu-west-2.outscale.com/api/v1');
    assert.equal(access.endpoint('compute').url, 'https://fcu.eu-west-2.outscale.com');
  });

  it('mixes private and public on AWS, where one override covers both kinds of balancer', async () => {
    const access = await accessFor('aws', { config: ZONE + override('elasticloadbalancing', 'a.example') });
    assert.equal(access.endpoint('networkLoadBalancing').url, 'https://a.example');
    assert.equal(access.endpoint('compute').url, 'https://ec2.eu-west-2.amazonaws.com');
  });

  it('warns of an override for another region or another cloud', async () => {
    const config =
      ZONE + override('ec2', 'a.example', { Region: 'us-east-1' }) + override('oapi', 'a.example');
    const { warnings } = await accessFor('aws', { config });
    assert.match(warnings.join('\n'), /:3: .* is us-east-1, not eu-west-2\n.*:8: .* not called on AWS$/);
  });

  it('names a variable that holds no URL', async () => {
    const env = { OSC_ENDPOINT_LBU: 'https://me:hunter2@a.example' };
    await assert.rejects(accessFor('osc', { env }), refusal(/^OSC_ENDPOINT_LBU must be [^2]*$/));
  });

  it('makes of any text a URL that it would accept again, or nothing', () => {
    forAll(textOf(['http://', 'https', 'a.example', '[::1]', '80', ...':/@?#%\\ ']), (text) => {
      const url = parseEndpointUrl(text);
      if (url !== undefined) assert.equal(parseEndpointUrl(url), url);
    });
  });
});
