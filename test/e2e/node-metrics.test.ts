import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';
import { freePort } from '../../sandbox/processes/ports.ts';
import { createWorld, eventually } from '../support/rig.ts';

describe('Node metrics', () => {
  it('count initialisations, routes, tagging and the deletions now held', async () => {
    const world = await createWorld({ dialect: 'aws' });
    await world.joinNode({ spec: { podCIDRs: ['100.96.1.0/24'] } });
    const gone = await world.joinNode({ tainted: false, ready: false });
    world.cloud.state.instances.delete(gone.instance.id);
    const port = await freePort();
    await world.start({
      args: [
        ...[
          `--secure-port=${port}`,
          '--bind-address=127.0.0.1',
          '--authorization-always-allow-paths=/metrics',
        ],
        ...[
          '--controllers=*,tagging',
          '--tags=a=b',
          '--cluster-cidr=100.96.0.0/16',
          '--node-monitor-period=50ms',
        ],
      ],
    });
    const shows = (...patterns: RegExp[]) =>
      eventually(async () => {
        // The certificate is one that the controller has just signed itself.
        const request = get(`https://127.0.0.1:${port}/metrics`, { rejectUnauthorized: false, agent: false });
        const page = await text((await once(request, 'response'))[0]);
        assert.deepEqual(
          patterns.filter((pattern) => !pattern.test(page)),
          [],
        );
      });

    await shows(
      /^node_controller_cloud_provider_taint_removal_delay_seconds_count 1$/m,
      /^node_controller_initial_node_sync_delay_seconds_count 1$/m,
      /^route_controller_route_sync_total [1-9]/m,
      /^tagging_controller_inital_node_tagging_delay_seconds_count 1$/m,
      new RegExp(
        `work_item_errors_total\\{error_type="total_errors",instance_id="${gone.instance.id}"\\} [1-9]`,
      ),
      /^outrigger_node_deletions_held\{reason="YoungNode"\} 1$/m,
    );
    await world.setNodeReady(gone.name, true);
    await shows(/^outrigger_node_deletions_held\{reason="YoungNode"\} 0$/m);
  });
});
