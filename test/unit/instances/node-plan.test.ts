import assert from 'node:assert/strict';
import { UserError } from '../../../src/base/errors.ts';
import { PROFILES } from '../../../src/cloud/profile.ts';
import { instanceAddresses, nodeAddresses } from '../../../src/instances/addresses.ts';
import { parseExtraLabels } from '../../../src/instances/extra-labels.ts';
import { additionalLabels, standardLabels } from '../../../src/instances/labels.ts';
import { planNode } from '../../../src/instances/node-plan.ts';
import { tagsDigest } from '../../../src/instances/tagging-plan.ts';
import { PROVIDED_NODE_IP_ANNOTATION } from '../../../src/kube/objects.ts';
import { instance, node, UNINITIALIZED } from './fixture.ts';

const parse = (...texts: string[]) =>
  texts.map((text) => text.split(' ')).map(([type, address]) => ({ type, address }));
const withIp = (ip: string) => ({ annotations: { [PROVIDED_NODE_IP_ANNOTATION]: ip } });
const extra = (pairs: object) => parseExtraLabels(new Map(Object.entries(pairs)));

describe('Node addresses', () => {
  const [A, B, V6, PUBLIC] = [
    'InternalIP 10.0.0.1',
    'InternalIP 10.0.0.2',
    'InternalIP fd00::1',
    'ExternalIP 192.0.2.1',
  ];
  const cloud = parse(A, B, PUBLIC, V6);

  it('follow the order of NodeIPFamilies', () => {
    const machine = instance({
      privateIp: '10.0.0.1',
      interfaces: [{ ipv4: ['10.0.0.1'], ipv6: ['fd00::1', 'fd00::2'] }],
    });
    assert.deepEqual(instanceAddresses(machine, ['ipv6', 'ipv4']), parse(V6, A));
  });
  it("keep the kubelet's host name only if the cloud has none, and everything if it has nothing", () => {
    const current = node({ addresses: parse(B, 'Hostname mine') });
    assert.deepEqual(nodeAddresses(current, parse(A)), parse(A, 'Hostname mine'));
    assert.deepEqual(nodeAddresses(current, parse(A, 'Hostname its')), parse(A, 'Hostname its'));
    assert.deepEqual(nodeAddresses(current, []), current.status.addresses);
  });
  for (const [ip, ...expected] of [
    ['10.0.0.2', B, PUBLIC],
    ['192.0.2.1', PUBLIC, A, B, V6],
    ['FD00:0::1,10.0.0.1', V6, A, PUBLIC],
  ]) {
    it(`put --node-ip=${ip} first`, () =>
      assert.deepEqual(nodeAddresses(node(withIp(ip)), cloud), parse(...expected)));
  }
  for (const ip of ['', '10.1', '10.0.0.1,10.0.0.2', '10.0.0.1, fd00::1', '10.0.0.1,::', '10.0.0.3']) {
    it(`refuse --node-ip="${ip}"`, () =>
      assert.throws(() => nodeAddresses(node(withIp(ip)), cloud), { reason: 'InvalidNodeIP' }));
  }
});

describe('--extra-node-labels', () => {
  const machine = instance({ tags: { team: 'red', 'a/b-c': 'odd' } });
  for (const [template, value] of [
    ['fixed', 'fixed'],
    ['{{ .Region }}.{{.SubRegion}}', 'eu-west-2.eu-west-2a'],
    ['x {{- .VmType -}} _{{ .ID }}', 'xsmall_i-0000000a'],
    ['{{ .Tags.team }}-{{ index .Tags "a/b-c" }}', 'red-odd'],
    ['x-{{ .Tags.missing }}', undefined],
  ]) {
    it(`renders ${template}`, () =>
      assert.equal(extra({ key: template })[0].valueFor(machine, 'eu-west-2'), value));
  }
  for (const [pairs, message] of [
    [{ key: '{{ .Zone }}' }, /none of .ID, .SubRegion/],
    [{ key: '{{ .ID' }, /never closed/],
    [{ key: 'two words' }, /the value must/],
    [{ 'Upper.case/key': 'x' }, /the name/],
  ] as const) {
    it(`refuses ${JSON.stringify(pairs)}`, () => assert.throws(() => extra(pairs), message));
  }
});

describe('additional labels', () => {
  const labelsOf = (tags: object, current = {}, extraLabels = []) =>
    additionalLabels(
      { instance: instance({ tags }), region: '', networkLayers: [] },
      current,
      PROFILES.osc.nodes,
      extraLabels,
    );

  it('prefer the newer kops tag, and leave the label alone without one', () => {
    const key = 'kops.k8s.io/instancegroup';
    assert.deepEqual(labelsOf({ KopsInstanceGroup: 'old', [key]: 'new' }), { [key]: 'new' });
    assert.deepEqual(labelsOf({}, { [key]: 'from-kubelet' }), {});
  });
  it('keep a role that --extra-node-labels sets, and so converge', () => {
    const role = { 'role.outscale.com/ingress': 'yes' };
    const extraLabels = parseExtraLabels(new Map(Object.entries(role)));
    assert.deepEqual([labelsOf({}, {}, extraLabels), labelsOf({}, role, extraLabels)], [role, role]);
  });
  it('drop the role whose tag is gone', () => {
    assert.deepEqual(labelsOf({ 'OscK8sRole/worker': 'x' }, { 'role.outscale.com/nat': '', other: '' }), {
      'role.outscale.com/nat': null,
      'role.outscale.com/worker': '',
    });
  });
});

describe('planNode', () => {
  const addresses = parse('InternalIP 10.0.0.1');
  const facts = { providerID: 'aws:///z/i-1', instanceType: 't', zone: 'z', region: 'r' };
  const metadata = { ...facts, nodeAddresses: addresses, additionalLabels: {} };
  const labels = standardLabels(facts);
  const unmatched = new UserError('no match', 'InstanceNotFound');
  const [GA, BETA] = ['topology.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/zone'];
  const initialize = { providerID: facts.providerID, taints: [] };

  for (const [title, current, found, writes, reasons] of [
    ['initialises', { taints: [UNINITIALIZED] }, metadata, { addresses, labels, initialize }, []],
    ['leaves a converged Node alone', { labels, addresses }, metadata, {}, []],
    ['gives no labels or providerID to a Node that never had the taint', {}, metadata, { addresses }, []],
    [
      'puts the cloud ahead of a beta label',
      { labels: { ...labels, [BETA]: 'x' }, addresses },
      metadata,
      { labels: { [BETA]: 'z' } },
      [],
    ],
    [
      'copies beta labels when the cloud knows nothing',
      { labels: { [BETA]: 'x' } },
      unmatched,
      { labels: { [GA]: 'x' } },
      ['InstanceNotFound'],
    ],
    [
      'keeps the taint on an unmatched Node',
      { taints: [UNINITIALIZED] },
      unmatched,
      {},
      ['InstanceNotFound'],
    ],
    [
      'keeps the taint over a wrong node IP',
      { taints: [UNINITIALIZED], ...withIp('::1') },
      metadata,
      {},
      ['InvalidNodeIP'],
    ],
    [
      'still relabels a working Node with a wrong node IP',
      { labels: { ...labels, [GA]: 'x' }, ...withIp('::1') },
      metadata,
      { labels: { [GA]: 'z' } },
      ['InvalidNodeIP'],
    ],
    [
      'initialises in spite of labels that are not valid',
      { taints: [UNINITIALIZED], labels, addresses },
      { ...metadata, additionalLabels: { long: 'x'.repeat(64), 'role.example/a b': '', gone: null } },
      { initialize },
      ['InvalidLabel', 'InvalidLabel'],
    ],
  ] as const) {
    it(title, () => {
      const { warnings, ...planned } = planNode(node(current), found);
      assert.deepEqual([planned, warnings.map(({ reason }) => reason)], [writes, reasons]);
    });
  }
});

describe('the tagging digest', () => {
  it('sorts whole pairs by their bytes, as Go does', () => {
    const tags = new Map([
      ['😀', '4'],
      ['a', '2'],
      ['ｚ', '3'],
      ['a-b', '1'],
      ['B', '0'],
    ]);
    // printf 'B=0,a-b=1,a=2,ｚ=3,😀=4' | md5sum
    assert.equal(tagsDigest(tags), '2ceb298af017ccffabe45a9ef3d139e9');
  });
});
