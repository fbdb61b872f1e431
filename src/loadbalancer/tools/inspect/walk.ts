import { type Remark, remarks } from '../../../base/preview.ts';
import type { Service } from '../../../kube/objects.ts';
import { keepSettings } from '../../choose-generation.ts';
import { evaluate, servingContext } from '../../evaluate.ts';
import { servingListeners } from '../../health/backends.ts';
import type { Inputs } from '../../observe/inputs.ts';
import { READY, readyConditionOf } from '../../spec/mode.ts';
import type { Plan } from '../../steps/steps.ts';
import { type ServiceSummary, shownContext, summarizeService } from '../summary.ts';
import { checkEndpoints } from './endpoints.ts';
import { carries, checkAddress, checkListeners, checkNodePorts } from './front.ts';
import { checkBackends, checkProbe } from './health.ts';
import { type NodeReport, reportNodes } from './nodes.ts';
import { originsOf, type SettingOrigin } from './origins.ts';
import { type ClusterFacts, type Finding, type Link, LINK_NAMES, type LinkName, type Path } from './path.ts';
import { checkBalancerRules, checkNodeRules } from './rules.ts';

export interface Inspection extends ServiceSummary {
  /** The first link that is broken, and not merely by another. */
  readonly firstBroken?: LinkName;
  readonly links: readonly Link[];
  readonly nodes: readonly NodeReport[];
  readonly settings: readonly SettingOrigin[];
  /** What the controller has to say about the Service. */
  readonly remarks: readonly Remark[];
}

/** Walks the path from a client to a pod. It is pure: `inputs` must hold the backends' health. */
export function inspectService(inputs: Inputs, facts: ClusterFacts): Inspection {
  const context = shownContext(inputs);
  const isLeaving = inputs.intent === 'delete';
  const plan = evaluate(isLeaving ? inputs : { ...inputs, intent: 'ensure' });
  const read = servingListeners(context);
  // A listener that the Service has no port for carries nothing that it asks for.
  const listeners = read?.filter((each) => context.service.spec.ports.some((port) => carries(each, port)));
  const path: Path = { ...facts, context, plan: forServing(inputs, plan), listeners: listeners ?? [] };
  const nodes = isLeaving || !listeners ? [] : reportNodes(path);

  const findings = check(path, nodes, whyNotWalked(path, listeners !== undefined));
  const links = LINK_NAMES.map((name): Link => ({ name, ...findings[name] }));
  return {
    ...summarizeService(context),
    firstBroken: links.find(({ state, causedBy }) => state === 'broken' && !causedBy)?.name,
    links,
    nodes,
    settings: isLeaving ? [] : originsOf(context),
    remarks: remarksOn(inputs.service, plan),
  };
}

/** Only the condition tells of a write that the cloud refused. */
function remarksOn(service: Service, { problems, notices }: Plan): Remark[] {
  const { status, reason = '', message = '' } = readyConditionOf(service) ?? {};
  const isUntold = status === 'False' && !problems.some((problem) => problem.reason === reason);
  return [
    ...remarks('problem', isUntold ? [{ reason, message: `${READY} is False: ${message}` }] : []),
    ...remarks('problem', problems),
    ...remarks('notice', notices),
  ];
}

/** Until its successor is published, a balancer keeps its settings, and the rest of the plan is not about it. */
function forServing(inputs: Inputs, plan: Plan): Plan {
  if (!plan.replacement?.isPending) return plan;
  const { steps, notices } = keepSettings(servingContext(inputs));
  return { ...plan, steps, notices };
}

/** `instead` stands for every link that needs the listeners. */
function check(path: Path, nodes: readonly NodeReport[], instead?: Finding): Record<LinkName, Finding> {
  const backendNames = nodes.flatMap(({ name, state }) => (state === 'left-out' ? [] : (name ?? [])));
  const findings = {
    address: checkAddress(path),
    listener: instead ?? checkListeners(path),
    'balancer-rules': instead ?? checkBalancerRules(path),
    'node-rules': instead ?? checkNodeRules(path),
    probe: instead ?? checkProbe(path),
    'node-port': instead ?? checkNodePorts(path),
    endpoints: checkEndpoints(path, backendNames),
  };
  return { ...findings, backends: instead ?? checkBackends(path, nodes, findings) };
}

function whyNotWalked({ context }: Path, hasReadListeners: boolean): Finding | undefined {
  if (context.intent === 'delete')
    return { state: 'skipped', summary: 'The Service is giving up its balancer.' };
  if (context.serving.length === 0) return { state: 'skipped', summary: 'There is no balancer.' };
  return hasReadListeners ? undefined : { state: 'unknown', summary: 'The listeners could not be read.' };
}
