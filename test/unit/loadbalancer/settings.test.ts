import assert from 'node:assert/strict';
import fc from 'fast-check';
import { ANNOTATIONS } from '../../../src/loadbalancer/spec/annotations.ts';
import { collect } from '../../../src/loadbalancer/spec/diagnostics.ts';
import { parseSettings } from '../../../src/loadbalancer/spec/settings.ts';
import { spellingsOf } from '../../../src/loadbalancer/spec/spelling.ts';
import { forAll, textOf } from '../cli/property.ts';
import { PROFILES, serviceOf } from './fixture.ts';

const COMMON = `internal:true extra-security-groups:sg-1 security-groups:sg-1 additional-resource-tags:a=1
  target-node-labels:a=1 proxy-protocol:* ssl-cert:arn ssl-ports:443 ssl-negotiation-policy:p backend-protocol:http
  connection-idle-timeout:5 connection-draining-enabled:true connection-draining-timeout:5 access-log-enabled:true
  access-log-s3-bucket-name:b access-log-s3-bucket-prefix:p access-log-emit-interval:5 healthcheck-protocol:http
  healthcheck-port:traffic-port healthcheck-path:/ healthcheck-interval:5 healthcheck-timeout:2
  healthcheck-healthy-threshold:2 healthcheck-unhealthy-threshold:2`;

/** What the Go controllers take for a classic balancer, each with a value. */
const INHERITED = {
  aws: `${COMMON} subnets:subnet-1 cross-zone-load-balancing-enabled:true`,
  osc: `${COMMON} name:a name-length:20 subnet-id:subnet-1 instances:2 subregions:a,b ip-pool:p ip-id:ipalloc-0a
    security-group:sg-1 target-role:r access-log-oos-bucket-name:b access-log-oos-bucket-prefix:p
    ingress-address:both ingress-ipmode:VIP`,
};

function parse(cloud, written) {
  const { balancing } = PROFILES[cloud];

  const spellings = spellingsOf(serviceOf({ settings: written }), balancing);
  const { value: settings, diagnostics } = collect(
    parseSettings(spellings, balancing, balancing.balancerTypes[0]),
  );
  // These tests write one setting at a time, without those that it needs.
  const all = diagnostics.filter(({ message }) => !message.includes('has no effect without'));
  const values = Object.fromEntries(
    Object.keys(ANNOTATIONS).flatMap((name) =>
      settings[name] === undefined ? [] : [[name, settings[name]]],
    ),
  );
  return {
    values,
    reasons: all.map(({ reason }) => reason),
    text: all.map(({ message }) => message).join('\n'),
  };
}

const entriesOf = (cloud) => INHERITED[cloud].split(/\s+/).map((entry) => entry.split(':'));

describe("a Service's annotations", () => {
  for (const [cloud, prefix] of [
    ['aws', 'aws'],
    ['osc', 'aws'],
    ['osc', 'osc'],
  ]) {
    it(`include all that the Go controllers take on ${cloud}, spelt ${prefix}- in any case`, () => {
      for (const [name, raw] of entriesOf(cloud)) {
        const plain = parse(cloud, { [`${prefix}:${name}`]: raw });
        assert.deepEqual([Object.keys(plain.values).length, plain.reasons], [1, []], name);
        assert.deepEqual(parse(cloud, { [`${prefix}:${name}`.toUpperCase()]: ` ${raw}\t` }), plain, name);
      }
    });
  }

  it('may be spelt twice if they agree, and have no value if they disagree', () => {
    const twice = (first, second) =>
      parse('osc', { 'access-log-s3-bucket-name': first, 'osc:access-log-oos-bucket-name': second });
    assert.deepEqual(twice('logs', ' logs'), { values: { accessLogBucket: 'logs' }, reasons: [], text: '' });
    const { values, reasons, text } = twice('logs', 'other');
    assert.deepEqual([values, reasons], [{}, ['InvalidAnnotation']]);
    assert.match(
      text,
      /aws-load-balancer-access-log-s3-bucket-name and osc-load-balancer-access-log-oos-bucket-name/,
    );
  });

  const REPORTS = [
    ['a typo', 'aws', { 'ssl-certs': 'arn' }, 'UnknownAnnotation', /mean aws-load-balancer-ssl-cert\?/],
    [
      'a typo in the prefix',
      'aws',
      { 'service.beta.kubernetes.io/aws-loadbalancer-internal': 'true' },
      'UnknownAnnotation',
      /mean aws-load-balancer-internal\?/,
    ],
    [
      'a typo in the ranges',
      'aws',
      { 'service.beta.kubernetes.io/load-balancer-source-range': '10.0.0.0/8' },
      'UnknownAnnotation',
      /mean load-balancer-source-ranges\?/,
    ],
    [
      "Outscale's spelling on AWS",
      'aws',
      { 'osc:ssl-cert': 'arn' },
      'UnknownAnnotation',
      /mean aws-load-balancer-ssl-cert\?/,
    ],
    [
      'a key like none of ours',
      'osc',
      { 'osc:quantum-entanglement': '1' },
      'UnknownAnnotation',
      /quantum.*remove it/,
    ],
    [
      'a setting of LBUs on AWS',
      'aws',
      { 'ip-pool': 'front' },
      'IgnoredSetting',
      /ip-pool has no effect.*remove it/,
    ],
    [
      'a setting of NLBs',
      'aws',
      { 'eip-allocations': 'eipalloc-1' },
      'IgnoredSetting',
      /eip-allocations has no effect/,
    ],
    [
      'cross-zone on Outscale',
      'osc',
      { 'cross-zone-load-balancing-enabled': 'true' },
      'IgnoredSetting',
      /cross-zone/,
    ],
    [
      'a value out of range',
      'osc',
      { 'osc:instances': '4' },
      'InvalidAnnotation',
      /instances is "4": write .* 1 to 3/,
    ],
  ];
  for (const [title, cloud, written, reason, message] of REPORTS) {
    it(`are reported with a remedy for ${title}`, () => {
      const { values, reasons, text } = parse(cloud, written);
      assert.deepEqual([values, reasons], [{}, [reason]]);
      assert.match(text, message);
    });
  }

  it('are ignored when they are empty or belong to another controller', () => {
    const written = {
      'ssl-cert': '',
      'example.com/internal': 'true',
      'service.beta.kubernetes.io/azure-load-balancer-internal': 'true',
    };
    assert.deepEqual(parse('aws', written), { values: {}, reasons: [], text: '' });
  });

  it('either have a value or are named in a report, whatever is written', () => {
    const raws = textOf(['true', '5', '-1', ',', '=', '*', '/', ' ', 'a', '10.0.0.0/8'], 4).filter(
      (raw) => raw.trim() !== '',
    );
    forAll(
      fc.tuple(fc.constantFrom(...entriesOf('osc')), fc.constantFrom('', 's'), raws),
      ([[name], typo, raw]) => {
        const { values, text } = parse('osc', { [name + typo]: raw });
        assert.notEqual(Object.keys(values).length === 1, text.includes(name + typo));
      },
    );
  });
});
