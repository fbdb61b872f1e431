// A tenant chooses how many ranges a Service has, and the Lease is renewed on the same event loop.
import assert from 'node:assert/strict';
import { mock } from 'node:test';
import ipaddr from 'ipaddr.js';
import { modeOf } from '../../../src/loadbalancer/spec/mode.ts';
import { built, plan, PROFILES, serviceOf, tcp } from './fixture.ts';

const hosts = (count, prefix) =>
  Array.from({ length: count }, (_, index) => `${prefix}.${index >> 8}.${index & 255}/32`);

function rangesParsedBy(work) {
  const parsers = [ipaddr.IPv4, ipaddr.IPv6].map((family) => mock.method(family, 'parseCIDR'));
  try {
    work();
    return parsers.reduce((sum, parser) => sum + parser.mock.callCount(), 0);
  } finally {
    mock.reset();
  }
}

describe('the work that a tenant can cause', () => {
  it('grows in step with the source ranges', () => {
    const parsedFor = (count) =>
      rangesParsedBy(() => {
        const { kinds } = plan({
          ...built('aws', {
            adopted: false,
            ownRules: hosts(count / 4, '10.0').map((cidr) => tcp(80, cidr)),
          }),
          ports: [80, 443],
          spec: { loadBalancerSourceRanges: [...hosts(count - 1, '11.0'), '10.0.0.0/8'] },
        });
        assert.ok(kinds.includes('authorize'));
      });
    const [some, fourTimes] = [parsedFor(100), parsedFor(400)];
    assert.ok(some > 0 && fourTimes < 5 * some, `${some}, then ${fourTimes}`);
  });

  it('grows in step with the ports and the TLS ports', () => {
    const comparedFor = (count) => {
      const ports = Array.from({ length: count }, (_, index) => index + 1);
      const settings = { 'ssl-cert': 'arn', 'ssl-ports': ports.map((port) => `other-${port}`).join() };
      const lowered = mock.method(String.prototype, 'toLowerCase');
      try {
        plan({ ports, settings });
        return lowered.mock.calls.filter((call) => String(call.this).startsWith('other-')).length;
      } finally {
        mock.reset();
      }
    };
    const [some, fourTimes] = [comparedFor(10), comparedFor(40)];
    assert.ok(some > 0 && fourTimes < 5 * some, `${some}, then ${fourTimes}`);
  });

  it("is none for the ranges of another controller's Service", () => {
    const ranges = Array.from({ length: 1000 }, (_, index) => `2001:db8:${index}::/48`).join();
    const settings = { type: 'external', 'service.beta.kubernetes.io/load-balancer-source-ranges': ranges };
    const service = serviceOf({ settings });
    assert.equal(
      rangesParsedBy(() => assert.equal(modeOf(service, PROFILES.aws.balancing), 'none')),
      0,
    );
  });
});
