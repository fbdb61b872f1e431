import { UserError } from '../../base/errors.ts';
import { without } from '../../base/lists.ts';
import type { Preview, Remark } from '../../base/preview.ts';
import { keyOf } from '../../kube/objects.ts';
import { PREDECESSOR_CHOICES } from '../../loadbalancer/adoption/predecessors.ts';
import { boolean, oneOf } from '../flags/types.ts';
import { planJson, planLines, summarize } from './plan-report.ts';
import { admit } from './admission.ts';
import { type ClusterView, viewCluster } from './cluster-view.ts';
import { type Manifest, readManifests } from './manifests.ts';
import { Previewer } from './previews.ts';
import { planRollback } from './rollback.ts';
import { commandOf, CONTEXT_FLAG, EXIT, MANIFEST_FLAGS, OUTPUT_FLAG, TOOL_GROUP } from './tool.ts';

const NOT_SERVED: Remark = {
  level: 'notice',
  reason: 'NotServed',
  message:
    'The controller leaves this Service alone: it is not of type LoadBalancer, it names another ' +
    'controller, or --controllers leaves Services out.',
};

export const PLAN_FLAGS = {
  ...MANIFEST_FLAGS,
  rollback: {
    group: TOOL_GROUP,
    type: boolean,
    default: 'false',
    help: 'List the Services that use something that the Go controller lacks, with the steps to undo it.',
  },
  predecessor: {
    group: TOOL_GROUP,
    type: oneOf(PREDECESSOR_CHOICES),
    default: 'any',
    help: 'With --rollback on Outscale, the generation of cloud-provider-osc to go back to.',
  },
  ...CONTEXT_FLAG,
  ...OUTPUT_FLAG,
} as const;

export const plan = commandOf({
  name: 'plan',
  help: 'Show what the controller would create, change and delete. Writes nothing and takes no Lease.',
  exitCodes: '0 for no changes, 2 for changes, 1 for an error or a manifest that would be refused.',
  flags: PLAN_FLAGS,
  async run(tool, own) {
    if (own.rollback && own.filename.some(Boolean))
      throw new UserError('--rollback looks at the Services that exist: leave out --filename.');
    if (!own.rollback && own.given.has('predecessor')) throw new UserError('--predecessor needs --rollback.');
    const manifests = await readManifests(own.filename, own.namespace);
    const view = await viewCluster(tool);
    const previewer = new Previewer(tool, view);
    if (own.rollback) return planRollback(tool.ctx, await previewer.scope(), own.predecessor);

    const previews =
      manifests.length > 0
        ? await previewManifests(previewer, view, manifests)
        : [
            ...(await previewer.services()),
            ...(await previewer.nodes()),
            ...(await previewer.routes()),
            ...(await previewer.pools()),
          ];
    const summary = summarize(previews);
    const hasFailed = summary.errors > 0 || (manifests.length > 0 && summary.problems > 0);
    const hasChanges = summary.create + summary.change + summary.delete > 0;
    return {
      exitCode: hasFailed ? EXIT.failed : hasChanges ? EXIT.found : EXIT.clean,
      lines: planLines(previews),
      json: planJson(previews),
    };
  },
});

/** All Services are planned, since they share groups, and only what the manifests bring about is shown. */
async function previewManifests(
  previewer: Previewer,
  { services }: ClusterView,
  manifests: readonly Manifest[],
): Promise<Preview[]> {
  const admitted = admit(manifests, services);
  const applied = admitted.map(({ service }) => service);
  const isShared = ({ kind }: Preview): boolean => kind === 'Shared';
  const dueAnyway = (await previewer.services()).filter(isShared).flatMap(({ steps }) => steps);
  const previews = await previewer.services([...without(services, applied, keyOf), ...applied]);

  const ofServices = admitted.map(({ service, remarks }): Preview => {
    const name = keyOf(service);
    const preview = previews.find((each) => each.kind === 'Service' && each.name === name);
    if (!preview) return { kind: 'Service', name, steps: [], remarks: [NOT_SERVED] };
    return { ...preview, remarks: [...preview.remarks, ...remarks] };
  });
  const shared = previews.filter(isShared).map((preview) => ({
    ...preview,
    steps: without(preview.steps, dueAnyway, ({ change }) => JSON.stringify(change)),
  }));
  return [...ofServices, ...shared];
}
