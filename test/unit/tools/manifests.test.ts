import assert from 'node:assert/strict';
import fc from 'fast-check';
import { UserError } from '../../../src/base/errors.ts';
import { admit } from '../../../src/cli/tools/admission.ts';
import { parseManifests } from '../../../src/cli/tools/manifests.ts';
import { keyOf } from '../../../src/kube/objects.ts';
import { serviceOf, UID } from '../loadbalancer/fixture.ts';

const service = (rest: string, metadata = 'name: web') =>
  `apiVersion: v1\nkind: Service\nmetadata: {${metadata}}\n${rest}\n`;
const parse = (text: string) => parseManifests(text, 'f.yaml', 'default');
const admitted = (spec: string, existing = []) =>
  admit(parse(service(`spec: {type: LoadBalancer, ${spec}}`)), existing)[0];

describe('manifests', () => {
  it('give their Services, from documents, lists and JSON', () => {
    const list = {
      kind: 'List',
      items: [{ apiVersion: 'v1', kind: 'Service', metadata: { name: 'b', namespace: 'shop' } }],
    };
    const others = ['', 'kind: Deployment', 'apiVersion: serving.knative.dev/v1\nkind: Service'];
    const text = [service(''), ...others, JSON.stringify(list)].join('\n---\n');
    assert.deepEqual(
      parse(text).map(({ service }) => keyOf(service)),
      ['default/web', 'shop/b'],
    );
  });

  it('read null, an empty string and port 0 as unset', () => {
    const [{ service: read }] = parse(
      service(
        "spec: {type: '', ports: [{port: 80, protocol: null, nodePort: 0}]}",
        'name: web, namespace: null',
      ),
    );
    assert.deepEqual(
      [keyOf(read), read.spec.type, read.spec.ports],
      ['default/web', 'ClusterIP', [{ protocol: 'TCP', port: 80 }]],
    );
  });

  for (const [title, text, message] of [
    [
      'bad YAML, without quoting it',
      'a: 1\npassword: "hunter2\n  b: [',
      /^f.yaml: line \d is not valid YAML \(\w+\): correct it.$/,
    ],
    [
      'an unquoted boolean',
      service('', 'name: web, annotations: {a: yes}'),
      /metadata.annotations.a must be a string/,
    ],
    [
      'a port that is text',
      service('spec: {ports: [{port: http}]}'),
      /spec.ports\[0\].port must be a number/,
    ],
    ['a list in place of a map', service('spec: [a]'), /^f.yaml: spec must be a map.$/],
    ['a port out of range', service('spec: {healthCheckNodePort: 65536}'), /from 1 to 65535/],
    ['a port without a number', service('spec: {ports: [{name: a}]}'), /has no number/],
    ['a Service without a name', service('', ''), /no metadata.name/],
    [
      'aliases that multiply',
      `a: &a [1,1]\n${[...'bcdefghij'].map((key, index) => `${key}: &${key} [${Array(9).fill(`*${'abcdefghi'[index]}`)}]`).join('\n')}`,
      /aliases/,
    ],
  ]) {
    it(`are refused for ${title}`, () => assert.throws(() => parse(text), { message }));
  }

  it('give Services or a clear error, whatever their fields hold', () => {
    const fields = (...keys) => fc.dictionary(fc.constantFrom('__proto__', '*', ...keys), fc.jsonValue());
    const spec = fields('type', 'ports', 'ipFamilies', 'healthCheckNodePort', 'loadBalancerSourceRanges');
    fc.assert(
      fc.property(fields('annotations', 'namespace'), spec, (metadata, spec) => {
        try {
          const text = JSON.stringify({
            apiVersion: 'v1',
            kind: 'Service',
            metadata: { ...metadata, name: 'a' },
            spec,
          });
          assert.equal(admit(parse(text), []).length, 1);
        } catch (error) {
          if (!(error instanceof UserError)) throw error;
        }
      }),
    );
  });
});

describe('a manifest, as the API server would store it', () => {
  const nodePortsOf = ({ service }) => service.spec.ports.map(({ nodePort }) => nodePort);

  it("keeps a live Service's identity, status and node ports, and says which annotations it lacks", () => {
    const live = serviceOf({ settings: { internal: 'true' }, ingress: [{ hostname: 'web.example' }] });
    const result = admitted('ports: [{name: port-80, port: 8080}]', [live]);
    assert.deepEqual(
      [result.service.metadata.uid, result.service.status, nodePortsOf(result)],
      [UID, live.status, [30080]],
    );
    assert.deepEqual(result.service.metadata.annotations, {});
    assert.match(result.remarks[0].message, /lacks .*aws-load-balancer-internal/);
  });

  it('takes free node ports, and one for both protocols of a port', () => {
    const other = serviceOf({ name: 'other', ports: [0] });
    const ports =
      'ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}, {name: c, port: 80, nodePort: 30002}]';
    const result = admitted(`${ports}, externalTrafficPolicy: Local`, [other]);
    assert.deepEqual(
      [...nodePortsOf(result), result.service.spec.healthCheckNodePort],
      [30001, 30001, 30002, 30003],
    );
  });

  it('takes none when told not to', () => {
    assert.deepEqual(nodePortsOf(admitted('ports: [{port: 80}], allocateLoadBalancerNodePorts: false')), [
      undefined,
    ]);
  });
});
