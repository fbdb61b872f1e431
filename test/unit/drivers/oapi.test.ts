import assert from 'node:assert/strict';
import { toRouteTable } from '../../../src/cloud/drivers/oapi/compute-wire.ts';
import { oapiDriver } from '../../../src/cloud/drivers/oapi/oapi.ts';
import { accessFor, override, serve, ZONE } from '../startup/fixture.ts';
import { clientsFor, ctx } from './fixture.ts';

const ResponseContext = { RequestId: 'r1' };
const refusal = (Code: string, Details = '') =>
  JSON.stringify({ Errors: [{ Code, Type: 'AccessDenied', Details }], ResponseContext });

/** The driver, against a loopback server. `answer` gets the action and the request. */
async function connect(answer: (action: string, request) => unknown) {
  const sent = [];
  const { url } = await serve(({ url, body }) => {
    sent.push([url.split('/').at(-1), JSON.parse(body)]);
    const reply = answer(...sent.at(-1));
    return typeof reply === 'object' && !Array.isArray(reply)
      ? JSON.stringify({ ...reply, ResponseContext })
      : reply;
  });
  const access = await accessFor('osc', { config: ZONE + override('api', url) });
  const { oapi, invoker } = clientsFor(access);
  const run = (operation: string, input = {}) =>
    oapiDriver.operations[operation].run(
      (action, request) => oapi(ctx, action, request),
      input,
      access.profile,
    );
  return { run, sent, invoker };
}

describe('the OAPI driver', () => {
  it('tells errors apart by code, and stops using the keys only when they were rejected', async () => {
    const kinds = {
      unauthenticated: [401, '1 11 13 14 15 4000 4120'],
      denied: [401, '4 5 7'],
      'not-found': [400, '5020 5030 5063'],
      exists: [409, '9008 9012 9013 9052'],
      'in-use': [409, '9031 9085'],
      busy: [409, '6031 6002'],
      invalid: [409, '6003 9045 4104'],
      quota: [400, '10014 10041'],
    };
    for (const [kind, [status, codes]] of Object.entries(kinds)) {
      for (const code of codes.split(' ')) {
        const { run, invoker, sent } = await connect(() => [status, refusal(code)]);
        await assert.rejects(run('disable-source-check'), { kind, code, requestId: 'r1' });
        assert.deepEqual(
          [invoker.refusingApis, sent.length],
          [kind === 'unauthenticated' ? ['api'] : [], 1],
          code,
        );
      }
    }
  });

  it("explains a code, and passes on the cloud's details", async () => {
    const { run } = await connect(() => [400, refusal('5070', 'orn:x')]);
    await assert.rejects(run('add-listeners', { listeners: [] }), /5070: no such certificate, orn:x/);
  });

  for (const [what, reply] of Object.entries({
    'a bare 404': [404, 'Not Found'],
    'an empty body': '',
    "a proxy's JSON": '{"status": "ok"}',
    'half a list': '{"Vms": [{"UserData": "hunter2", "VmId": hunter2',
  })) {
    it(`treats ${what} as neither "not found" nor success, and does not quote it`, async () => {
      const { run } = await connect(() => reply);
      for (const operation of ['read-instances', 'delete-balancer', 'delete-group'])
        await assert.rejects(
          run(operation),
          (error) => error.kind === 'unavailable' && !/hunter2/.test(error.message),
        );
    });
  }

  it('sends no empty filter and no malformed ID, and shortens a filter that is refused', async () => {
    const { run, sent } = await connect((_, { Filters: { VmIds } }) =>
      VmIds.length > 100
        ? [400, refusal('4047')]
        : { Vms: VmIds.map((VmId) => ({ VmId, UserData: 'hunter2' })) },
    );
    assert.deepEqual([await run('read-instances-by-id', { ids: ['i-0123456789abcdef0'] }), sent], [[], []]);
    await assert.rejects(run('add-instance-tags', { ids: ['i-1'], tags: new Map() }), { code: '4104' });

    const ids = Array.from({ length: 200 }, (_, index) => `i-${String(index).padStart(8, '0')}`);
    const found = await run('read-instances-by-id', { ids: [...ids, 'i-zz'] });
    assert.deepEqual(
      found.map(({ id }) => id),
      ids,
    );
    assert.deepEqual(sent.map(([, { Filters }]) => Filters.VmIds.length).sort(), [150, 50, 75, 75]);
    assert.doesNotMatch(JSON.stringify(found), /hunter2/);
  });

  it('fails a listing whose second page fails', async () => {
    const { run } = await connect((_, { NextPageToken }) =>
      NextPageToken ? [400, refusal('4047')] : { Subnets: [{ SubnetId: 'a' }], NextPageToken: 'more' },
    );
    await assert.rejects(run('read-subnets', { vpcId: 'vpc-1' }), { code: '4047' });
  });

  it('lists a balancer that is being deleted as such, and one that is deleted not at all', async () => {
    const LoadBalancers = ['starting', 'deleting', 'deleted'].map((State) => ({
      LoadBalancerName: State,
      State,
    }));
    const { run } = await connect(() => ({ LoadBalancers }));
    const { listed } = await run('read-balancers');
    assert.deepEqual(
      listed.map(({ resource }) => [resource.name, resource.isDeleting]),
      [
        ['starting', undefined],
        ['deleting', true],
      ],
    );
    assert.deepEqual(
      (await run('read-balancer-addresses')).map(([name]) => name),
      ['starting'],
    );
  });

  it('unlinks backends where the deprecated call is gone, and only there', async () => {
    let status = 404;
    const { run, sent } = await connect((action) => (action.startsWith('Deregister') ? [status, ''] : {}));
    await run('deregister', { name: 'web', instanceIds: ['i-00000001'] });
    status = 500;
    await assert.rejects(run('deregister', { name: 'web', instanceIds: ['i-00000001'] }));
    assert.deepEqual(
      sent.map(([action]) => action.slice(0, 6)),
      ['Deregi', 'Unlink', 'Deregi'],
    );
  });

  it('reports a blackhole only for an added route that has no target', () => {
    const Routes = [
      { CreationMethod: 'CreateRouteTable' },
      { VmId: 'i-1' },
      { NatServiceId: 'nat-1' },
      { NicId: 'eni-1' },
      {},
    ];
    const { routes } = toRouteTable({
      Routes: Routes.map((route) => ({ DestinationIpRange: '10.0.0.0/8', ...route })),
    });
    assert.deepEqual(
      routes.map(({ blackhole }) => blackhole),
      [false, false, false, true, true],
    );
  });
});
