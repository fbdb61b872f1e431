import assert from 'node:assert/strict';
import { spellingsOf } from '../../../src/loadbalancer/spec/spelling.ts';
import { MAX_LIST_LENGTH } from '../../../src/loadbalancer/spec/values.ts';
import { FOR_WEB, group, member, plan, PROFILES, serviceOf } from './fixture.ts';

const ranges = (length) => Array.from({ length }, (_, index) => `10.${index >> 8}.${index & 255}.0/24`);
const ports = (length) => Array.from({ length }, (_, index) => 1 + index);

describe('a Service past the limits', () => {
  const tooMany = ranges(MAX_LIST_LENGTH + 1);
  for (const [title, given, message] of [
    ['source ranges', { spec: { loadBalancerSourceRanges: tooMany } }, /at most 1000 ranges/],
    ['items in a list', { settings: { 'additional-resource-tags': tooMany.join() } }, /resource-tags/],
    ['characters in a value', { settings: { 'ssl-cert': 'x'.repeat(200_000) } }, /ssl-cert/],
    ...['clb', 'nlb'].map((type) => [
      `rules for a ${type}`,
      { settings: { type }, ports: ports(50), spec: { loadBalancerSourceRanges: ranges(41) } },
      /50 ports and 41 source ranges need more than 2000 rules/,
    ]),
  ]) {
    it(`on ${title} gets nothing built, and a short message`, () => {
      const { kinds, text } = plan(given);
      assert.deepEqual(kinds, []);
      assert.match(text, message);
      assert.ok(text.length < 1000);
    });
  }

  it('on spellings of one key is read by a few of them, the usual one included', () => {
    const key = 'service.beta.kubernetes.io/aws-load-balancer-internal';
    const variants = [...key].map(
      (letter, at) => key.slice(0, at) + letter.toUpperCase() + key.slice(at + 1),
    );
    const keys = [...variants.filter((variant) => variant !== key), key];
    const service = serviceOf({ settings: Object.fromEntries(keys.map((each) => [each, 'true'])) });
    const { written, unknown } = spellingsOf(service, PROFILES.aws.balancing);
    assert.deepEqual(
      written.map((entry) => entry.key),
      [keys[0], keys[1], key],
    );
    assert.equal(unknown[0].meant.key, key);
  });
});

describe('a name that every JavaScript object has', () => {
  for (const word of ['__proto__', 'constructor', 'toString']) {
    it(`such as ${word} is a tag's key like any other`, () => {
      assert.equal(plan({ settings: { 'additional-resource-tags': `${word}=x` } }).spec.tags.get(word), 'x');
    });

    it(`such as ${word} is no label, group, subnet, attribute or setting`, () => {
      const members = [member('i-1')];
      assert.deepEqual(plan({ members, settings: { 'target-node-labels': word } }).all('register'), []);
      for (const [settings, reason] of [
        [{ 'security-groups': word }, 'UnknownReference'],
        [{ subnets: word }, 'UnknownReference'],
        [{ type: 'nlb', 'target-group-attributes': `${word}=true` }, 'InvalidAnnotation'],
        [{ 'backend-protocol': word }, 'IgnoredSetting'],
        [{ [word]: 'true' }, 'UnknownAnnotation'],
      ]) {
        assert.ok(plan({ settings }).reasons.includes(reason), JSON.stringify(settings));
      }
    });
  }
});

describe("a Name tag that a tenant puts on its balancer's group", () => {
  const groups = [group('sg-1', { name: 'edge' }), group('sg-2', { tags: { ...FOR_WEB, Name: 'edge' } })];
  for (const [origin, given] of [
    ["another Service's annotation", { settings: { 'security-groups': 'edge' } }],
    ['the cloud config', { config: 'ElbSecurityGroup = edge' }],
  ]) {
    it(`does not disturb a reference in ${origin}`, () => {
      const { problems, spec } = plan({ name: 'other', groups, ...given });
      assert.deepEqual([problems, spec?.groupIds], [[], ['sg-1']]);
    });
  }
});
