import assert from 'node:assert/strict';
import { addressOf, eachCloud, eventually } from '../../support/rig.ts';
import { createBalancingWorld, nodePortOf } from './fixture.ts';

const POLICY = 'ELBSecurityPolicy-TLS-1-2-2017-01';

async function certificateAt({ cloud }, service) {
  return (await cloud.fetch(addressOf(service), 443, { tls: true })).certificate;
}

describe('TLS on a classic balancer', () => {
  eachCloud((dialect) => {
    it('is turned on for a live port, which a certificate that does not exist leaves open', async () => {
      const world = await createBalancingWorld({ dialect });
      const { id } = world.cloud.addCertificate({ name: 'shop' });
      await world.start();
      const service = await world.serve({ ports: [80, 443] });

      await world.annotate({ 'ssl-cert': `${id}-gone`, 'ssl-ports': '443', 'backend-protocol': 'https' });
      assert.match(await world.notReady('CloudRefused'), /CertificateNotFound|no such certificate/);
      assert.ok([80, 443].every((port) => world.cloud.hasPath(addressOf(service), port)));

      await world.annotate({ 'ssl-cert': id });
      await world.ready();
      assert.equal(await certificateAt(world, service), 'shop');
      assert.deepEqual(
        world
          .balancerOf()
          .listeners.map((each) => `${each.port} ${each.protocol}/${each.instanceProtocol}`)
          .sort(),
        ['443 HTTPS/HTTPS', '80 TCP/TCP'],
      );
    });
  });

  it('keeps its policy through a new certificate and a new node port, and drops it with the annotation', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const [first, second] = ['first', 'second'].map((name) => world.cloud.addCertificate({ name }));
    await world.start();
    const settings = { 'ssl-cert': first.id, 'ssl-negotiation-policy': POLICY };
    const service = await world.serve({ ports: [443], settings });
    const listener = () => world.balancerOf().listeners[0];
    const wrapped = [`k8s-SSLNegotiationPolicy-${POLICY}`];
    assert.deepEqual(listener().policyNames, wrapped);

    world.takeWrites();
    await world.annotate({ 'ssl-cert': second.id });
    await eventually(async () => assert.equal(await certificateAt(world, service), 'second'));
    assert.deepEqual(world.takeWrites(), ['SetLoadBalancerListenerSSLCertificate']);

    const nodePort = nodePortOf(service) === 30001 ? 30002 : 30001;
    await world.setPorts('web', [{ port: 443, nodePort }]);
    await eventually(() =>
      assert.deepEqual([listener().instancePort, listener().policyNames], [nodePort, wrapped]),
    );

    await world.annotate({ 'ssl-negotiation-policy': null });
    await eventually(() => assert.deepEqual(listener().policyNames, ['ELBSecurityPolicy-2016-08']));
  });

  it('takes a list of protocols and ciphers, or a policy that was defined on the balancer by hand', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { id } = world.cloud.addCertificate();
    await world.start();
    const ciphers = 'Protocol-TLSv1.2, ECDHE-RSA-AES128-GCM-SHA256';
    await world.serve({ ports: [443], settings: { 'ssl-cert': id, 'ssl-negotiation-policy': ciphers } });
    const { policies, listeners } = world.balancerOf();
    assert.deepEqual(policies.find(({ name }) => name === listeners[0].policyNames[0]).attributes, {
      'Protocol-TLSv1.2': 'true',
      'ECDHE-RSA-AES128-GCM-SHA256': 'true',
    });

    policies.push({ name: 'audited', type: 'SSLNegotiationPolicyType', attributes: {} });
    await world.annotate({ 'ssl-negotiation-policy': 'audited' });
    await eventually(() => assert.deepEqual(world.balancerOf().listeners[0].policyNames, ['audited']));
  });
});
