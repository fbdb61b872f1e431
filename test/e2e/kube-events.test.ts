import assert from 'node:assert/strict';
import { EventRecorder } from '../../src/kube/events.ts';
import { NODES, SERVICES, keyOf } from '../../src/kube/objects.ts';
import { eventually } from '../support/eventually.ts';
import { kubeFixture, tokenWithoutRights } from './kube-fixture.ts';

async function recording(limits = {}, options = {}) {
  const fixture = await kubeFixture(options);
  const { kube, client, ctx, log } = fixture;
  const backoff = { firstMs: 50, maxMs: 1000 };
  const recorder = new EventRecorder(client, 'test-controller', ctx.signal, log, { backoff, ...limits });
  const node = NODES.trim(await fixture.createNode('a'));
  const eventsOf = (object) => recorder.flushed().then(() => kube.events(object));
  const summary = async () => (await eventsOf(node)).map(({ message, count }) => `${message} x${count}`);
  return { ...fixture, recorder, node, eventsOf, summary };
}

describe('EventRecorder', () => {
  it("writes a Service's events in its namespace and a Node's in default, reading nothing", async () => {
    const { recorder, createNode, createService, eventsOf, requests } = await recording();
    const service = SERVICES.trim(await createService('web', { namespace: 'kube-system' }));
    const longNamedNode = NODES.trim(await createNode(`${'n'.repeat(229)}.${'n'.repeat(23)}`));
    recorder.warning(service, 'Failed', 'No subnet');
    recorder.normal(longNamedNode, 'Synced', 'Done');
    const events = [...(await eventsOf(service)), ...(await eventsOf(longNamedNode))];
    assert.deepEqual(
      events.map((event) => [
        event.metadata.namespace,
        event.involvedObject.kind,
        event.type,
        event.reason,
        event.source.component,
      ]),
      [
        ['kube-system', 'Service', 'Warning', 'Failed', 'test-controller'],
        ['default', 'Node', 'Normal', 'Synced', 'test-controller'],
      ],
    );
    assert.equal(await requests({ method: 'GET' }), 0);
  });

  it('raises the count of a repeat, and recreates an event that has expired', async () => {
    const { kube, recorder, node, eventsOf, summary } = await recording();
    for (let repeat = 0; repeat < 3; repeat++) recorder.normal(node, 'Synced', 'Done');
    assert.deepEqual(await summary(), ['Done x3']);
    await kube.delete('events', keyOf((await eventsOf(node))[0]));
    recorder.normal(node, 'Synced', 'Done');
    assert.deepEqual(await summary(), ['Done x4']);
  });

  it('lets 25 of a flood through, in order, and still writes a Warning', async () => {
    const { recorder, node, summary } = await recording();
    for (let step = 0; step < 100; step++) recorder.normal(node, 'Progress', `${step}`);
    recorder.warning(node, 'Failed', 'Trouble');
    assert.deepEqual(await summary(), [
      ...Array.from({ length: 25 }, (_, step) => `${step} x1`),
      'Trouble x1',
    ]);
  });

  it('counts suppressed repeats once the rate limit allows', async () => {
    const { recorder, node, summary, requests } = await recording({ burst: 1, refillMs: 400 });
    let repeats = 0;
    await eventually(async () => {
      recorder.warning(node, 'Failed', 'Trouble');
      repeats++;
      await recorder.flushed();
      assert.equal(await requests(), 2);
    });
    assert.ok(repeats > 2);
    assert.deepEqual(await summary(), [`Trouble x${repeats}`]);
  });

  it('bounds its backlog through an outage, keeping room for Warnings, and delivers it afterwards', async () => {
    const { recorder, node, relay, summary, requests, messages } = await recording({ capacity: 2 });
    relay.refuse();
    for (const step of 'abcde') recorder.normal(node, 'Progress', step);
    recorder.warning(node, 'Failed', 'Trouble');
    await eventually(async () => (await requests({ code: '<error>' })) >= 3);
    relay.resume();
    assert.deepEqual(await summary(), ['a x1', 'b x1', 'Trouble x1']);
    assert.deepEqual(messages(), ['Dropped an event. Too many events are waiting to be written']);
  });

  it('warns once when it may not write events, and does not retry', async () => {
    const { recorder, node, summary, requests, messages } = await recording(
      {},
      { token: await tokenWithoutRights('powerless') },
    );
    for (const step of 'abc') recorder.normal(node, 'Progress', step);
    assert.deepEqual([await summary(), await requests(), messages().length], [[], 3, 1]);
    assert.match(messages()[0], /cannot create resource "events"/);
  });

  it('writes nothing after abort', async () => {
    const { recorder, node, stop, summary, messages } = await recording();
    for (const step of 'abcdefgh') recorder.normal(node, 'Progress', step);
    stop.abort();
    recorder.warning(node, 'Failed', 'Trouble');
    assert.deepEqual([await summary(), messages()], [[], []]);
  });
});
