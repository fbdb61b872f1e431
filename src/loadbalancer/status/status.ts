import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../base/context.ts';
import { CloudError, hasCode, isCloudError, POSTPONED, reasonFor } from '../../cloud/calls/cloud-error.ts';
import type { Condition, LoadBalancerIngress, Service } from '../../kube/objects.ts';
import type { ObjectWriter } from '../../kube/writer.ts';
import { entriesInStatus, ofKind, PREFIX, STATE_CONDITION } from '../adoption/state-codec.ts';
import { problem, PROVISIONING, wait, type Diagnostic } from '../spec/diagnostics.ts';
import {
  BACKENDS_HEALTHY,
  conditionOf,
  FINALIZER,
  READY,
  readyConditionOf,
  REPLACING,
} from '../spec/mode.ts';
import type { Progress } from '../steps/steps.ts';

const OUR_CONDITIONS = [READY, BACKENDS_HEALTHY, REPLACING, STATE_CONDITION];
const MAX_MESSAGE_LENGTH = 4096;
const REQUEST_ID = / \(request ID [^)]*\)/g;

export function explain(error: Error): Diagnostic {
  if (!(error instanceof CloudError)) return problem(reasonFor(error), error.message);
  const message = error.message + (error.requestId ? ` (request ID ${error.requestId})` : '');
  return (isWait(error) ? wait : problem)(reasonFor(error), message);
}

export function withoutRequestIds(message: string): string {
  return message.replace(REQUEST_ID, '');
}

/** The first problem gives the reason, and the message holds everything there is to say. */
export function conditionFor(problems: readonly Diagnostic[], notices: readonly Diagnostic[]): Condition {
  const [first] = problems;
  const sentences = [
    ...(first ? [] : ['The load balancer is ready.']),
    ...[...problems, ...notices].map(({ message }) => message),
  ];
  return {
    type: READY,
    status: first ? 'False' : 'True',
    reason: first?.reason ?? 'Ready',
    message: [...new Set(sentences)].join(' ').slice(0, MAX_MESSAGE_LENGTH),
  };
}

/** What a reconcile has to say in the status. Whatever is left out stays as it is. */
export interface StatusUpdate {
  readonly ready: Condition;
  readonly health?: Condition;
  /** `none` removes the condition. */
  readonly replacement?: Progress | 'none';
  readonly ingress?: readonly LoadBalancerIngress[];
}

/**
 * Writes a Service's finalizer and status. All goes through `services/status`, the only way that the
 * narrowest roles allow, and nothing is written that is so already.
 */
export class StatusWriter {
  constructor(private readonly writer: ObjectWriter<Service>) {}

  /** Comes before the first cloud write, so that whatever is made will be cleaned up. The condition outlasts its loss. */
  addFinalizer(ctx: Context, service: Service): Promise<Service> {
    const isNew = !readyConditionOf(service) && service.status.loadBalancer.ingress.length === 0;
    const pending = conditionFor([wait(PROVISIONING, 'The load balancer is being set up.')], []);
    const status = { conditions: [{ ...pending, lastTransitionTime: new Date().toISOString() }] };
    return this.writer.addFinalizer(ctx, service, FINALIZER, isNew ? status : undefined);
  }

  async removeFinalizer(
    ctx: Context,
    service: Service,
    clearsIngress: boolean,
    retains: boolean,
  ): Promise<void> {
    // A Service that gets its type back must still know which balancers it has left behind, and with which tags.
    const retained = ofKind(entriesInStatus(service), PREFIX.retained, ...(retains ? [PREFIX.tagKey] : []));
    const conditions = service.status.conditions
      .filter(({ type }) => OUR_CONDITIONS.includes(type))
      .map(({ type }) =>
        type === STATE_CONDITION && retained.length > 0
          ? { type, message: retained.join(' ') }
          : { type, $patch: 'delete' },
      );
    await this.writer.removeFinalizer(ctx, service, FINALIZER, {
      ...(conditions.length > 0 && { conditions }),
      ...(clearsIngress && { loadBalancer: { ingress: null } }),
    });
  }

  /** A condition outlives a change of the Service's type, at which the API server clears the addresses. */
  storeState(ctx: Context, service: Service, entries: readonly string[]): Promise<Service> {
    const stored = {
      status: 'True',
      reason: 'Stored',
      message: entries.join(' '),
      lastTransitionTime: new Date().toISOString(),
    };
    const condition = { type: STATE_CONDITION, ...(entries.length > 0 ? stored : { $patch: 'delete' }) };
    return this.#patch(ctx, service, { conditions: [condition] });
  }

  /** Writes all that has changed in one patch. */
  async report(
    ctx: Context,
    service: Service,
    { ready, health, replacement, ingress }: StatusUpdate,
  ): Promise<void> {
    const earlier = readyConditionOf(service);
    const observedGeneration = service.metadata.generation;
    const hasChanged = !saysTheSame(earlier, ready) || earlier?.observedGeneration !== observedGeneration;
    const hasMoved =
      ingress !== undefined && !isDeepStrictEqual(ingress, service.status.loadBalancer.ingress);
    const conditions = [
      ...(hasChanged ? [withTransitionTime(service, { ...ready, observedGeneration })] : []),
      ...(health && isNewVerdict(service, health) ? [withTransitionTime(service, health)] : []),
      ...(replacement ? replacementChange(service, replacement) : []),
    ];
    if (conditions.length === 0 && !hasMoved) return;
    await this.#patch(ctx, service, {
      ...(conditions.length > 0 && { conditions }),
      ...(hasMoved && { loadBalancer: { ingress } }),
    });
  }

  #patch(ctx: Context, service: Service, changes: object): Promise<Service> {
    // Scripts read `conditions[0]`, and the API server would put a new condition first.
    const status = { ...changes, '$setElementOrder/conditions': OUR_CONDITIONS.map((type) => ({ type })) };
    return this.writer.patch(ctx, service, { status }, { subresource: 'status' });
  }
}

function withTransitionTime(service: Service, condition: Condition): Condition {
  const earlier = conditionOf(service, condition.type);
  const lastTransitionTime =
    earlier?.status === condition.status ? earlier.lastTransitionTime : new Date().toISOString();
  return { ...condition, lastTransitionTime };
}

/** Its transition time is when the stage began. The overlap counts from there, so it is written with the address. */
function replacementChange(service: Service, progress: Progress | 'none'): object[] {
  const earlier = conditionOf(service, REPLACING);
  if (progress === 'none') return earlier ? [{ type: REPLACING, $patch: 'delete' }] : [];
  const { stage: reason, message, since: lastTransitionTime = new Date().toISOString() } = progress;
  const condition = { type: REPLACING, status: 'True', reason, message, lastTransitionTime } as const;
  return progress.since && saysTheSame(earlier, condition) ? [] : [condition];
}

/** Other counts are the same verdict, or each Node that comes or goes would write to every Service. */
export function isNewVerdict(service: Service, { type, status, reason }: Condition): boolean {
  const earlier = conditionOf(service, type);
  return earlier?.status !== status || earlier.reason !== reason;
}

/** The same failure under another request ID counts as the same. */
export function saysTheSame(
  earlier: Condition | undefined,
  { status, reason, message = '' }: Condition,
): boolean {
  return (
    earlier?.status === status &&
    earlier.reason === reason &&
    withoutRequestIds(earlier.message ?? '') === withoutRequestIds(message)
  );
}

/** Whether the call only has to wait: for a balancer that is busy, or for its turn. */
export function isWait(error: unknown): boolean {
  return isCloudError(error, 'busy') || hasCode(error, POSTPONED);
}
