import assert from 'node:assert/strict';
import { scratchFile } from '../../support/scratch.ts';
import { refusal } from '../cli/property.ts';
import { accessFor, serve, serveMetadata, ZONE } from './fixture.ts';

const ROLE = 'arn:aws:iam::123456789012:role/r';
const NO_KEYS = { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' };
const OSC_KEYS = { OSC_ACCESS_KEY: 'osc-env\n', OSC_SECRET_KEY: 'hunter2' };
const awsProfile = (name: string, id: string) =>
  `[${name}]\naws_access_key_id = ${id}\naws_secret_access_key = hunter2\n`;
const AWS_FILE = { '.aws/credentials': awsProfile('default', 'aws-file') + awsProfile('a.b', 'aws-named') };
const OSC_FILE = {
  '.osc/config.json': JSON.stringify({
    default: { access_key: 'osc-file', secret_key: 'hunter2' },
    other: { access_key: 'osc-named', secret_key: 'hunter2' },
  }),
};

const roleJson = (AccessKeyId: string, expiresAt = Date.now() + 3_600_000) =>
  JSON.stringify({ AccessKeyId, SecretAccessKey: 'hunter2', Token: 't', Expiration: new Date(expiresAt) });

async function keyUsed(provider, settings) {
  const { credentials } = await accessFor(provider, { ...settings, env: { ...NO_KEYS, ...settings.env } });
  return (await credentials()).accessKeyId;
}

/** Hands out a key named after the action. */
async function serveSts() {
  const { url, requests } = await serve(({ form }) => {
    const action = form.get('Action');
    return `<${action}Response><${action}Result><Credentials><AccessKeyId>${action}</AccessKeyId>
      <SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
      <Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></${action}Result></${action}Response>`;
  });
  return { requests, env: { AWS_ENDPOINT_URL_STS: url } };
}

describe('credentials', () => {
  const awsEnv = { AWS_ACCESS_KEY_ID: 'aws-env', AWS_SECRET_ACCESS_KEY: 'hunter2' };
  const files = { ...OSC_FILE, ...AWS_FILE };
  for (const [provider, settings, key] of [
    ['osc', { env: { ...OSC_KEYS, ...awsEnv }, files }, 'osc-env'],
    ['osc', { env: awsEnv, files }, 'aws-env'],
    ['osc', { files }, 'osc-file'],
    ['osc', { env: { OSC_PROFILE: 'other' }, files }, 'osc-named'],
    ['osc', { files: AWS_FILE }, 'aws-file'],
    ['aws', { env: { ...OSC_KEYS, ...awsEnv }, files }, 'aws-env'],
    ['aws', { env: OSC_KEYS, files }, 'aws-file'],
    ['aws', { env: { AWS_PROFILE: 'a.b' }, files }, 'aws-named'],
    [
      'aws',
      { files: { '.aws/config': `\uFEFF ${awsProfile('profile default', 'aws-config')}` } },
      'aws-config',
    ],
  ] as const) {
    it(`on ${provider}, picks ${key}`, async () => assert.equal(await keyUsed(provider, settings), key));
  }

  for (const [provider, settings, message] of [
    ['osc', {}, /^No Outscale credentials .* OSC_ACCESS_KEY and OSC_SECRET_KEY/],
    ['osc', { env: { OSC_SECRET_KEY: 'hunter2' } }, /^OSC_SECRET_KEY is set, but OSC_ACCESS_KEY is missing/],
    ['osc', { env: { ...OSC_KEYS, OSC_SECRET_KEY: 'hunter2 x' } }, /OSC_SECRET_KEY hold a space/],
    [
      'osc',
      { env: { OSC_PROFILE: 'absent' }, files },
      /no profile "absent". Set OSC_PROFILE .*: default, other/,
    ],
    ['osc', { env: { OSC_PROFILE: '__proto__' }, files }, /no profile "__proto__"/],
    ['osc', { env: { OSC_PROFILE: 'other' } }, /^OSC_PROFILE is set, but .* does not exist/],
    ['osc', { files: { '.osc/config.json': '{"secret_key": hunter2}' } }, /config\.json is not valid/],
    ['aws', { env: { AWS_ACCESS_KEY_ID: 'id' }, files }, /AWS_SECRET_ACCESS_KEY is missing/],
    ['aws', { env: { AWS_PROFILE: 'absent' }, files }, /^AWS_PROFILE is set, but there is no profile/],
    ['aws', { files: { '.aws/credentials': '[default]\naws_secret_access_key=hunter2' } }, /needs both/],
    ['aws', { env: { AWS_WEB_IDENTITY_TOKEN_FILE: 'token' } }, /AWS_ROLE_ARN is not/],
    ['aws', { env: awsEnv, config: `${ZONE}RoleARN = admin` }, /^RoleARN in the cloud config must look like/],
  ] as const) {
    it(`on ${provider}, fails with ${message}`, async () => {
      await assert.rejects(keyUsed(provider, settings), refusal(message));
      await assert.rejects(keyUsed(provider, settings), refusal(/^(?!.*hunter2)/s));
    });
  }

  it('on AWS tries web identity, the shared files, the container agent and the instance role, in that order', async () => {
    const sts = await serveSts();
    const agent = await serve(() => roleJson('agent'));
    const roles = { 'iam/security-credentials/': 'r', 'iam/security-credentials/r': roleJson('instance') };
    const env = { ...sts.env, ...(await serveMetadata(roles)).env };
    assert.equal(await keyUsed('aws', { env: { ...env, ...OSC_KEYS }, files: OSC_FILE }), 'instance');
    Object.assign(env, { AWS_CONTAINER_CREDENTIALS_FULL_URI: agent.url });
    assert.equal(await keyUsed('aws', { env }), 'agent');
    Object.assign(env, { AWS_WEB_IDENTITY_TOKEN_FILE: scratchFile('token', 'jwt'), AWS_ROLE_ARN: ROLE });
    assert.equal(await keyUsed('aws', { env }), 'AssumeRoleWithWebIdentity');
    for (const AWS_PROFILE of ['', 'a.b'])
      assert.equal(
        await keyUsed('aws', { env: { ...env, AWS_PROFILE }, files }),
        'AssumeRoleWithWebIdentity',
      );
    assert.equal(
      await keyUsed('aws', { env: { ...env, AWS_WEB_IDENTITY_TOKEN_FILE: '' }, files }),
      'aws-file',
    );
  });

  it('does not fall back to the instance role when a source that is set up fails', async () => {
    const metadata = await serveMetadata({});
    const identity = { AWS_WEB_IDENTITY_TOKEN_FILE: scratchFile('token', 'jwt'), AWS_ROLE_ARN: ROLE };
    const env = { ...metadata.env, ...identity, AWS_ENDPOINT_URL_STS: (await serve(() => 403)).url };
    await assert.rejects(
      keyUsed('aws', { env }),
      /Cannot get credentials from AWS_ROLE_ARN and .*trust policy/s,
    );
    assert.deepEqual(metadata.requests, []);
  });

  it('assumes RoleARN once for all clients, signed with the first credentials and naming SourceARN', async () => {
    const { env, requests } = await serveSts();
    const source = 'arn:aws:eks:eu-west-2:210987654321:cluster/c';
    const { credentials } = await accessFor('aws', {
      config: `${ZONE}RoleARN = ${ROLE}\nSourceARN = ${source}`,
      env,
    });
    assert.equal((await credentials()).accessKeyId, 'AssumeRole');
    const [{ form, headers }] = requests;
    assert.deepEqual(
      [requests.length, form.get('RoleArn'), headers['x-amz-source-arn'], headers['x-amz-source-account']],
      [1, ROLE, source, '210987654321'],
    );
    assert.match(headers.authorization, /Credential=aws-env\/\d+\/eu-west-2\/sts\//);
  });

  it("follows a profile's role_arn on AWS, and no role on Outscale", async () => {
    const { env, requests } = await serveSts();
    const files = {
      '.aws/credentials': `${awsProfile('base', 'base')}[default]\nrole_arn=${ROLE}\nsource_profile=base`,
    };
    await assert.rejects(keyUsed('osc', { env, files }), refusal(/^No Outscale credentials/));
    const { warnings } = await accessFor('osc', { config: `${ZONE}RoleARN = ${ROLE}`, env });
    assert.deepEqual([warnings, requests], [['RoleARN is not assumed, because Outscale has no roles'], []]);
    assert.equal(await keyUsed('aws', { env, files }), 'AssumeRole');
  });
});
