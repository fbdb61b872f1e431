import assert from 'node:assert/strict';
import { MAX_CONCURRENT_CALLS } from '../../../src/cloud/calls/api-invoker.ts';
import { eventually } from '../../support/eventually.ts';
import { clientsFor, ctx } from '../drivers/fixture.ts';
import { accessFor, flood, override, serve, ZONE } from '../startup/fixture.ts';

const emptyList = ({ form }) => {
  const action = form.get('Action');
  return `<?xml version="1.0"?>\n<${action}Response><${action}Result/></${action}Response>\n`;
};

/** The drivers' clients, with every API at one loopback server. */
async function connect(provider, answer, { signing = {}, deadlineMs = 10_000 } = {}) {
  const { url, requests } = await serve(answer);
  const overrides = ['ec2', 'elb'].map((name) => override(name, `${url}/${name}`, signing));
  const access = await accessFor(provider, { config: ZONE + overrides.join('') });
  return { access, requests, ...clientsFor(access, { deadlineMs }) };
}

describe('the clients of the query APIs', () => {
  for (const provider of ['osc', 'aws']) {
    it(`on ${provider}, use an override's URL, signing name and signing region`, async () => {
      const signing = { SigningName: 'custom', SigningRegion: 'signed-1' };
      const { ec2, elb, requests } = await connect(provider, emptyList, { signing });
      await ec2(ctx, 'DescribeSubnets', {});
      await elb(ctx, 'DescribeLoadBalancers', {});
      assert.deepEqual(
        requests.map(({ url, headers }) => [
          url,
          /Credential=aws-env\/\d+\/(.*)\/aws4/.exec(headers.authorization)[1],
        ]),
        [
          ['/ec2/', 'signed-1/custom'],
          ['/elb/', 'signed-1/custom'],
        ],
      );
    });
  }

  it("report the cloud's own code from either envelope, and do not retry by themselves", async () => {
    const error = (code: string) => `<Error><Code>${code}</Code><Message>No.</Message></Error>`;
    const replies = [
      [500, `<Response><Errors>${error('InternalError')}</Errors><RequestID>r1</RequestID></Response>`],
      [400, `<ErrorResponse>${error('LoadBalancerNotFound')}<RequestId>r2</RequestId></ErrorResponse>`],
    ];
    const { ec2, elb } = await connect('osc', () => replies.shift());
    await assert.rejects(ec2(ctx, 'CreateTags', {}), {
      kind: 'unavailable',
      code: 'InternalError',
      requestId: 'r1',
    });
    await assert.rejects(elb(ctx, 'DeleteLoadBalancer', {}), {
      kind: 'not-found',
      code: 'LoadBalancerNotFound',
      requestId: 'r2',
    });
  });

  for (const [what, body] of Object.entries({
    nothing: '',
    "a proxy's page": '<html><body>Welcome</body></html>',
    'an error': '<ErrorResponse><Error><Code>LoadBalancerNotFound</Code></Error></ErrorResponse>',
    "another action's response": '<DescribeVpcsResponse><vpcSet/></DescribeVpcsResponse>',
    'an error inside the response':
      '<DescribeSubnetsResponse><Errors><Error><Code>InternalError</Code></Error></Errors></DescribeSubnetsResponse>',
    'half a list': '<DescribeSubnetsResponse><subnetSet><item><subnetId>s</subnetId></item>',
  })) {
    it(`do not treat a 200 with ${what} as an empty list or a successful write`, async () => {
      const { ec2, elb } = await connect('aws', () => body);
      const calls = [
        ec2(ctx, 'DescribeSubnets', {}),
        ec2(ctx, 'CreateTags', {}),
        elb(ctx, 'DescribeLoadBalancers', {}),
      ];
      await Promise.all(calls.map((call) => assert.rejects(call, { kind: 'unavailable' })));
    });
  }

  it("go by the status of a gateway's error page", async () => {
    const replies = [
      [429, 'Too many'],
      [403, '<html><body>No<br></body>'],
    ];
    const { ec2, requests } = await connect('aws', () => replies.shift());
    await assert.rejects(ec2(ctx, 'CreateTags', {}), { kind: 'denied' });
    assert.equal(requests.length, 2);
  });

  it("sign with the cloud's time once a reply shows that this machine's clock is wrong", async () => {
    const { ec2, requests } = await connect('aws', (request, response) => {
      response.setHeader('date', 'Sat, 01 Jan 2000 12:00:00 GMT');
      return emptyList(request);
    });
    await ec2(ctx, 'DescribeSubnets', {});
    await ec2(ctx, 'DescribeSubnets', {});
    assert.deepEqual(
      requests.map(({ headers }) => headers['x-amz-date'].startsWith('20000101T12')),
      [false, true],
    );
  });

  it('stop reading a reply at its size limit', async () => {
    const { ec2 } = await connect('aws', ({ form }, response) =>
      flood(response, form.get('Action') === 'CreateTags' ? 502 : 200),
    );
    await assert.rejects(ec2(ctx, 'CreateTags', {}), { kind: 'unavailable', message: /limit of 1 MiB/ });
    await assert.rejects(ec2(ctx, 'DeleteTags', {}), { kind: 'unavailable', message: /limit of 64 MiB/ });
  });

  it('lose one call when every pooled connection falls silent, and send waiting reads again', async () => {
    const silent = new Set();
    const answer = (request) => (silent.has(request.socket) ? undefined : emptyList(request));
    const { access, ec2, requests } = await connect('aws', answer);
    await Promise.all(Array.from({ length: 8 }, () => ec2(ctx, 'DescribeSubnets', {})));
    for (const { socket } of requests.splice(0)) silent.add(socket);
    assert.ok(silent.size > 2);

    const waiting = ec2(ctx, 'DescribeSubnets', {});
    await eventually(() => requests.length === 1);
    const hasty = clientsFor(access, { deadlineMs: 200 });
    await assert.rejects(hasty.ec2(ctx, 'CreateTags', {}), { code: 'DeadlineExceeded' });
    await Promise.all([waiting, ec2(ctx, 'DeleteTags', {})]);
  });

  it('recover when every connection hangs, some in mid-body, and send no write twice', async () => {
    let isHanging = true;
    const answer = (request, response) => {
      if (!isHanging) return emptyList(request);
      return void (requests.length % 2 && response.write('<CreateTagsResponse>'));
    };
    const { ec2, requests } = await connect('aws', answer, { deadlineMs: 1500 });
    const hung = Array.from({ length: MAX_CONCURRENT_CALLS }, (_, index) =>
      assert.rejects(ec2(ctx, 'CreateTags', { Resources: [`sg-${index}`] }), {
        code: 'DeadlineExceeded',
      }),
    );
    await Promise.all(hung);
    await eventually(() => requests.every(({ socket }) => socket.destroyed));
    isHanging = false;
    await ec2(ctx, 'DescribeSubnets', {});
    assert.equal(new Set(requests.map(({ form }) => String(form))).size, requests.length);
  });
});
