import assert from 'node:assert/strict';
import { createWorld, eachCloud, eventually, runOutrigger } from '../support/rig.ts';
import { callsOf, eventAbout, labelled, MINUTE_MS } from './node-fixture.ts';

const LABEL = 'k8s.io/cloud-provider-aws';
/** `printf 'cost=1,team=red' | md5sum` */
const DIGEST = 'bace6c07f7edbf1433457107b085b10d';

describe('The tagging controller', () => {
  eachCloud((dialect) => {
    it('tags in batches, retries an instance that is listed late, drops an invalid ID, and untags on deletion', async () => {
      const world = await createWorld({ dialect });
      const join = (options = {}) => world.joinNode({ tainted: false, ...options });
      const [first, second, late, purged] = [await join(), await join(), await join(), await join()];
      const takenOver = await join({ labels: { [LABEL]: DIGEST } });
      const outdated = await join({ labels: { [LABEL]: 'another-digest' } });
      const malformed = await join({ providerID: 'aws:///somewhere/not-an-id' });
      const show = world.cloud.lag.hide(late.instance.id);
      world.cloud.state.instances.delete(purged.instance.id);
      const controller = await world.start({ args: ['--controllers=tagging', '--tags=team=red,cost=1'] });

      for (const { name, instance } of [first, second, outdated]) {
        await labelled(world, name, { [LABEL]: DIGEST });
        assert.deepEqual([instance.tags.team, instance.tags.cost], ['red', '1']);
      }
      const idsIn = ({ params }) => Object.values(params).filter((value: string) => value.startsWith('i-'));
      assert.equal(idsIn(callsOf(world, 'CreateTags')[0]).length, 5);
      await labelled(world, late.name, { [LABEL]: undefined });
      show();
      await labelled(world, late.name, { [LABEL]: DIGEST });
      assert.equal(late.instance.tags.team, 'red');

      await controller.advanceClock(6 * MINUTE_MS);
      await eventAbout(world, purged, 'TaggingFailed', /InvalidInstanceID\.NotFound|no such VM/);
      for (const { name } of [purged, malformed]) await labelled(world, name, { [LABEL]: undefined });
      assert.equal(takenOver.instance.tags.team, undefined);

      // A machine that still has a Node under another name keeps its tags.
      await labelled(world, (await join({ name: 'renamed', instance: second.instance })).name, {
        [LABEL]: DIGEST,
      });
      first.instance.tags.cost = 'changed by hand';
      for (const { name } of [second, purged, first]) await world.kube.delete('nodes', name);
      await eventually(() => assert.equal(first.instance.tags.team, undefined));
      assert.deepEqual([first.instance.tags.cost, second.instance.tags.team], ['changed by hand', 'red']);
    });
  });

  it('refuses to start without tags', async () => {
    const { code, stderr } = await runOutrigger(['--cloud-provider=aws', '--controllers=*,tagging']);
    assert.equal(code, 1);
    assert.match(stderr, /needs tags: add --tags/);
  });
});
