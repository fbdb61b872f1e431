import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import type { ApiInvoker } from '../calls/api-invoker.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import { acceptedTheKeys, CloudError, isCloudError, NOT_SERVED, POSTPONED } from '../calls/cloud-error.ts';
import type { Client, Send } from '../drivers/driver.ts';
import { type Input, isReadOperation, type Operation, type Output } from '../drivers/operations.ts';
import type { Capabilities } from '../model/capabilities.ts';
import type { ApiService, Profile } from '../profiles/profile.ts';
import { CapabilityStates } from './capability-states.ts';
import type { Candidate, Catalogue } from './catalogue.ts';
import { ResourceDenials, type Target } from './resource-denials.ts';
import { RightsReporter } from './rights-reporter.ts';
import { Rights } from './rights.ts';
import { Trials } from './trials.ts';

/** If OAPI's first response takes longer than this, OAPI is treated as unavailable until it responds. */
const FIRST_ANSWER_MS = 3000;

export interface DispatcherOptions {
  readonly profile: Profile;
  readonly catalogue: Catalogue;
  /** One for each API that has an endpoint. */
  readonly clients: ReadonlyMap<ApiService, Client>;
  readonly invoker: Pick<ApiInvoker, 'gather'>;
  /** Where rights are reported, if they are the controller's own. */
  readonly metrics?: Metrics;
  readonly log: Logger;
}

/** Sends each operation to the first API that is configured and not denied, and learns from the answers. */
export class Dispatcher {
  readonly rights: Rights;
  readonly trials: Trials;
  readonly gather = (): Promise<void> => this.options.invoker.gather();
  readonly #states: CapabilityStates;
  readonly #reporter: RightsReporter;
  readonly #resources = new ResourceDenials();
  /** Whether another API is configured. Only then can an API that never responds be skipped. */
  readonly #hasAlternatives: boolean;
  #firstContact: Promise<void> | undefined;

  constructor(private readonly options: DispatcherOptions) {
    const { profile, catalogue, clients } = options;
    this.rights = new Rights(catalogue, new Set(clients.keys()));
    this.trials = new Trials(profile.rights, this.rights);
    this.#states = new CapabilityStates(profile, this.rights);
    this.#reporter = new RightsReporter(this.rights, this.#states, options);
    this.#hasAlternatives = [...catalogue.values()].some(
      (all) => all.filter(({ api }) => clients.has(api)).length > 1,
    );
  }

  get capabilities(): Capabilities {
    return this.#states.current;
  }

  /**
   * `target` names the resource of a write, for policies that allow it on some resources only. With `onlyApi`, no
   * other API is tried.
   */
  async run<Name extends Operation>(
    ctx: Context,
    operation: Name,
    input: Input<Name>,
    target?: Target,
    onlyApi?: ApiService,
  ): Promise<Output<Name>> {
    const { profile } = this.options;
    const resource = profile.rights.hasResourceConditions ? target : undefined;
    const tried = new Set<Candidate>();
    await (this.#firstContact ??= this.#contactOapi(ctx));

    for (;;) {
      const activeDenial = resource?.ids.map((id) => this.denialOn(operation, id)).find(Boolean);
      if (activeDenial) throw activeDenial;
      const untried = this.rights
        .ranked(operation, resource !== undefined)
        .filter((each) => !tried.has(each) && each.api === (onlyApi ?? each.api));
      const candidate = untried.find((each) => this.trials.permits(each));
      if (!candidate) throw this.#refusal(operation, untried);
      const blocker = this.#blockerOf(candidate);
      if (blocker) {
        await blocker;
        ctx.signal.throwIfAborted();
        continue;
      }
      tried.add(candidate);
      try {
        const work = (send: Send): Promise<unknown> =>
          candidate.implementation.run(send, input as never, profile);
        return (await this.#attempt(ctx, candidate, work, resource)) as Output<Name>;
      } catch (error) {
        // A write whose result is unclear never moves to another API.
        const status = this.rights.statusOf(candidate);
        const isAbsent = status === 'unreachable' && isReadOperation(operation);
        if (!isAbsent && !(status === 'denied' && isCloudError(error, 'denied'))) throw error;
      }
    }
  }

  /**
   * Finds out whether a candidate is allowed, without changing anything. It leaves `spare` of this minute's
   * allowed denials for real calls.
   */
  async probe(ctx: Context, candidate: Candidate, isNeeded: () => boolean, spare = 0): Promise<void> {
    const { action, probe } = candidate.implementation;
    await (this.#firstContact ??= this.#contactOapi(ctx));
    for (let blocker; isNeeded() && (blocker = this.#blockerOf(candidate));) await blocker;
    if (!probe || !isNeeded() || this.trials.denialsLeft <= spare) return;
    await this.#attempt(ctx, candidate, (send) => send(action, probe)).catch(() => undefined);
  }

  /** The remembered denial, if any, that currently blocks this operation on one resource. */
  denialOn(operation: Operation, id: string): CloudError | undefined {
    return this.rights
      .candidatesFor(operation)
      .map((each) => this.#resources.activeDenial(each, id))
      .find(Boolean);
  }

  #blockerOf(candidate: Candidate): Promise<unknown> | undefined {
    return this.rights.statusOf(candidate) === 'allowed' ? undefined : this.trials.blockerOf(candidate);
  }

  async #contactOapi(ctx: Context): Promise<void> {
    const [first] = this.rights.ranked('read-instances');
    if (first?.api !== 'oapi' || !this.#hasAlternatives) return;
    const { action, probe = {} } = first.implementation;
    const late = new AbortController();
    const message = `${first.right} got no answer within ${FIRST_ANSWER_MS / 1000} s.`;
    const timer = setTimeout(
      () => late.abort(new CloudError(message, 'unavailable', 'NoAnswer')),
      FIRST_ANSWER_MS,
    );
    const signal = AbortSignal.any([ctx.signal, late.signal]);
    await this.#attempt({ ...ctx, signal }, first, (send) => send(action, probe)).catch(() => undefined);
    clearTimeout(timer);
  }

  #attempt(
    ctx: Context,
    candidate: Candidate,
    work: (send: Send) => Promise<unknown>,
    target?: Target,
  ): Promise<unknown> {
    const client = this.options.clients.get(candidate.api) as Client;
    const learning = async (): Promise<unknown> => {
      try {
        const result = await work((action, request) => client(ctx, action, request));
        await this.#learn(candidate, undefined, target);
        return result;
      } catch (error) {
        if (error instanceof CloudError) await this.#learn(candidate, error, target);
        throw error;
      } finally {
        this.#reporter.logChanges();
      }
    };
    return this.rights.statusOf(candidate) === 'allowed'
      ? learning()
      : this.trials.run(candidate, learning());
  }

  async #learn(
    candidate: Candidate,
    error: CloudError | undefined,
    target: Target | undefined,
  ): Promise<void> {
    const { rights, trials } = this;
    const { profile, log } = this.options;
    const { api, right } = candidate;
    const title = profile.endpoints.services[api]?.title ?? api;
    if (error?.kind === 'unavailable') {
      if (rights.hasAnswered(api) || !this.#hasAlternatives) return;
      if (rights.statusOf(candidate) !== 'unreachable')
        log.info(`${title} counts as absent until it answers: ${error.message}`);
      rights.noteUnreachable(api, error);
      return;
    }
    if (rights.noteAnswer(api)) log.info(`${title} answers now`);
    if (error && !acceptedTheKeys(error)) return;
    trials.noteKeysAccepted();

    // Any other result, even an error such as "not found", shows that the policy allows the call.
    if (error?.kind !== 'denied') {
      if (target) this.#resources.noteAllowed(candidate, target);
      if (rights.noteAllowed(candidate)) log.info({ action: right }, `${right} is allowed now`);
      return;
    }
    if (error.code !== NOT_SERVED) trials.noteDenial();
    const isAllowed = rights.statusOf(candidate) === 'allowed';
    if (target && (await this.#resources.noteDenied(candidate, target, error, isAllowed))) return;
    rights.noteDenied(candidate, error);
  }

  /**
   * The error for when no call can be sent. `waiting` are the candidates blocked by the per-minute limit on
   * denials.
   */
  #refusal(operation: Operation, waiting: readonly Candidate[]): CloudError {
    const { rights } = this;
    const untried = waiting.find((each) => rights.statusOf(each) === 'unknown');
    if (untried) {
      const message = `${untried.right} is tried within a minute. Other calls were just denied, and too many denials may lock the account.`;
      return new CloudError(message, 'throttled', POSTPONED);
    }
    const candidates = rights.candidatesFor(operation);
    const errors = candidates.flatMap((each) => rights.errorOf(each) ?? []);
    const capability = candidates[0]?.capability;
    const denial = errors.find(({ kind, code }) => kind === 'denied' && code !== NOT_SERVED);
    if (!capability) {
      const error = errors.find(({ kind }) => kind === 'unavailable') ?? denial;
      return error ?? new CloudError(`No API has an endpoint for ${operation}.`, 'denied', NOT_SERVED);
    }
    const message = `The capability ${capability} is off: ${this.capabilities.get(capability)?.remedy ?? ''}.`;
    return new CloudError(message, 'denied', denial?.code ?? NOT_SERVED, denial?.requestId, capability);
  }
}
