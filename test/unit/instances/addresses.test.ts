import assert from 'node:assert/strict';
import { providerIdOf } from '../../../src/cloud/identity/provider-id.ts';
import { InstancesV2 } from '../../../src/instances/instances-v2.ts';
import { planNode } from '../../../src/instances/node-plan.ts';
import { emulated } from '../drivers/fixture.ts';
import { ctx, node } from './fixture.ts';

describe("a Node's addresses", () => {
  async function setUp(seed: object) {
    const { cluster, connect } = await emulated({ dialect: 'aws' });
    const instance = cluster.launch(seed);
    const instances = new InstancesV2((await connect()).connection.open());
    const planned = async (fields: object) => {
      const subject = node({ providerID: providerIdOf(instance), ...fields });
      return planNode(subject, await instances.instanceMetadata(ctx, subject, 0)).addresses;
    };
    return { instance, planned };
  }

  it('are not withdrawn by a read that shows the instance of a Ready Node as stopped', async () => {
    const { instance, planned } = await setUp({ publicIp: '192.0.2.7' });
    const addresses = await planned({});
    Object.assign(instance, { state: 'stopped', publicIp: undefined });
    assert.equal(await planned({ addresses, conditions: [{ type: 'Ready', status: 'True' }] }), undefined);
    assert.equal((await planned({ addresses })).length, addresses.length - 1);
  });

  it("begin with the first network card's, whatever the interfaces' IDs", async () => {
    const { instance, planned } = await setUp({
      interfaces: [
        { id: 'eni-9', deviceIndex: 0 },
        { id: 'eni-1', deviceIndex: 0, networkCardIndex: 1 },
      ],
    });
    assert.equal((await planned({}))[0].address, instance.privateIp);
  });
});
