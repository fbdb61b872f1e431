import assert from 'node:assert/strict';
import { Cluster } from '../../../src/cloud/identity/cluster.ts';
import { matcher } from '../../../src/cloud/identity/match.ts';
import {
  isLocalProviderId,
  parseFargateId,
  parseProviderId,
} from '../../../src/cloud/identity/provider-id.ts';
import { PROFILES } from '../../../src/cloud/profile.ts';
import { instance } from './fixture.ts';

const SHORT = 'i-0123abcd';
const LONG = 'i-0123456789abcdef0';

describe('providerIDs', () => {
  for (const [text, zone] of [
    [`aws:///eu-west-2a/${SHORT}`, 'eu-west-2a'],
    [`aws://eu-west-2a/${SHORT}`, 'eu-west-2a'],
    [`osc:///eu-west-2a/${SHORT}`, 'eu-west-2a'],
    [`aws:///${SHORT}`, undefined],
    [`aws:////${SHORT}`, undefined],
    [SHORT, undefined],
  ]) {
    it(`reads ${text}`, () => assert.deepEqual(parseProviderId(text), { instanceId: SHORT, zone }));
  }
  for (const text of [
    '',
    'aws:///eu-west-2a/',
    `gce://zone/${SHORT}`,
    'aws:///zone/i-*',
    `aws:///zone/i-${'0'.repeat(33)}`,
    'fargate-10.0.0.1',
  ]) {
    it(`finds no instance in "${text}"`, () => assert.equal(parseProviderId(text), undefined));
  }
  for (const [text, ip] of [
    ['aws:///us-west-2a/fargate-10.0.0.1', '10.0.0.1'],
    ['aws:///us-west-2a/abc-def/fargate-ip-10-0-0-1.us-west-2.compute.internal', '10.0.0.1'],
    ['fargate-ip-10-0-0-1', '10.0.0.1'],
    ['aws:///us-west-2a/fargate-*', undefined],
  ]) {
    it(`reads the Fargate IP of ${text}`, () => assert.equal(parseFargateId(text)?.ip, ip));
  }
  for (const [text, ...localTo] of [
    [`aws:///eu-west-2a/${SHORT}`, 'osc'],
    [`osc:///eu-west-2a/${SHORT}`, 'osc'],
    [`aws:///eu-west-2a/${LONG}`, 'aws'],
    [`aws:///eu-west-2-man-1a/${LONG}`, 'aws'],
    ['aws:///eu-west-2a/x/fargate-10.0.0.1', 'aws'],
    [`osc:///eu-west-2a/${LONG}`],
    [`aws:///eu-west-3a/${LONG}`],
    [`aws:///cloudgouv-eu-west-2a/${SHORT}`],
    [`aws:///${LONG}`],
    [SHORT],
  ]) {
    it(`places ${text} in eu-west-2 of ${localTo.join() || 'neither cloud'}`, () => {
      const clouds = Object.values(PROFILES).filter((profile) =>
        isLocalProviderId(text, profile, 'eu-west-2'),
      );
      assert.deepEqual(
        clouds.map(({ name }) => name),
        localTo,
      );
    });
  }
});

describe('matching a Node without a providerID', () => {
  const UID = '0a1b2c3d-0000-4000-8000-00000000000a';
  const ours = { [`OscK8sClusterID/${UID}`]: 'owned' };
  const named = (name: string, tags: object = ours) => ({ tags: { ...tags, OscK8sNodeName: name } });
  const nodeSet = Object.entries({
    dns: { privateDnsName: 'ip-10-0-0-1.internal', tags: ours },
    impostor: named('ip-10-0-0-1.internal'),
    upgraded: named('old', { [`OscK8sClusterID/prod-${UID}`]: 'owned' }),
    twoIds: named('both', { ...ours, [`OscK8sClusterID/prod-${UID}`]: 'owned' }),
    neighbour: named('theirs', { 'OscK8sClusterID/other': 'owned' }),
    tagged: named('Shared'),
    untagged: named('shared', {}),
    ended: { ...named('reborn'), state: 'terminated' },
    reborn: named('reborn'),
    twin1: named('twin'),
    twin2: named('twin'),
    dual: { privateIp: '10.0.0.9', interfaces: [{ ipv4: ['10.0.0.9'], ipv6: ['2001:db8::9'] }] },
    plain: { privateIp: '10.0.0.8' },
  }).map(([id, fields]) => instance({ id, ...fields }));
  const match = matcher(nodeSet, {
    profile: PROFILES.osc,
    cluster: new Cluster(PROFILES.osc.clusterTags, { id: UID }),
  });

  for (const [title, name, providedIp, expected] of [
    ['puts the DNS name ahead of the tag', 'ip-10-0-0-1.internal', undefined, /^dns$/],
    ['takes a host name in any domain', 'ip-10-0-0-1.corp', undefined, /^dns$/],
    ['takes a machine with the older ID of an upgraded cluster', 'old', undefined, /^upgraded$/],
    ['takes a machine with both IDs', 'both', undefined, /^twoIds$/],
    ["never takes another cluster's machine", 'theirs', undefined, /no live instance.*OscK8sNodeName/],
    ['prefers a cluster-tagged machine', 'shared', undefined, /^tagged$/],
    ['overlooks a terminated machine', 'reborn', undefined, /^reborn$/],
    ['does not settle a tie with a weaker clue', 'twin', '10.0.0.8', /several.*twin1, twin2/],
    ['takes a name that is a private IP', '10.0.0.8', undefined, /^plain$/],
    ['puts --node-ip ahead of such a name', '10.0.0.8', '10.0.0.9', /^dual$/],
    [
      'finds nothing for an IP that no machine has',
      '10.0.0.7',
      undefined,
      /no live instance.*address 10.0.0.7/,
    ],
    ['compares addresses as parsed', 'x', '2001:DB8:0::9,10.0.0.9', /^dual$/],
    ['refuses addresses of two machines', 'x', '2001:db8::9,10.0.0.8', /several.*dual, plain/],
  ] as const) {
    it(title, () => {
      const result = match({ name, providedIp });
      assert.match(result.kind === 'found' ? result.instance.id : result.why, expected);
    });
  }
});
