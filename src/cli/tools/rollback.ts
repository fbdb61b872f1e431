import type { Context } from '../../base/context.ts';
import { sortBy } from '../../base/lists.ts';
import { keyOf } from '../../kube/objects.ts';
import type { PredecessorChoice } from '../../loadbalancer/adoption/predecessors.ts';
import { observeAll, type Scope } from '../../loadbalancer/tools/observe-all.ts';
import { findObstacles } from '../../loadbalancer/tools/rollback.ts';
import { counted, type Line } from '../output/terminal.ts';
import { EXIT, type Result } from './tool.ts';

export async function planRollback(ctx: Context, scope: Scope, choice: PredecessorChoice): Promise<Result> {
  const served = (await observeAll(ctx, scope)).filter(({ intent }) => intent !== 'delete');
  const services = sortBy(served, ({ service }) => [keyOf(service)])
    .map((each) => ({ name: keyOf(each.service), obstacles: findObstacles(each, choice) }))
    .filter(({ obstacles }) => obstacles.length > 0);

  const lines = services.flatMap(({ name, obstacles }): Line[] => [
    [['bold', `Service ${name}`]],
    ...obstacles.flatMap(({ lackedBy, problem, undo }): Line[] => [
      ['  ', ['yellow', `With ${lackedBy.join(' and ')}:`], ` ${problem}`],
      ['    ', ['cyan', 'undo:'], ` ${undo}`],
    ]),
    [],
  ]);
  const all = counted(served.length, 'Service');
  const verdict: Line =
    services.length > 0
      ? [['bold', `${services.length} of ${all} must change before going back.`]]
      : [['green', 'Nothing stands in the way of going back.'], ` Checked ${all}.`];
  return {
    exitCode: services.length > 0 ? EXIT.found : EXIT.clean,
    lines: [...lines, verdict],
    json: { checked: served.length, services },
  };
}
