import type { Context } from '../../base/context.ts';
import { toError } from '../../base/errors.ts';
import { chunks, groupBy } from '../../base/lists.ts';
import { type CloudError, hasCode, isCloudError } from '../calls/cloud-error.ts';
import { isolating } from '../calls/isolate.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import { MALFORMED_ID } from '../drivers/wire.ts';
import type { Tags } from '../model/resources.ts';
import { Batcher } from './batcher.ts';

const MAX_IDS = 200;
const MAX_GAP_MS = 1000;

type Operation = 'add-instance-tags' | 'remove-instance-tags';

interface Request {
  readonly operation: Operation;
  readonly instanceId: string;
  readonly tags: Tags;
  error?: Error;
}

/** Tags instances. Requests that come together share a call, and each has an outcome of its own. */
export class InstanceTags {
  readonly #rounds = new Batcher((ctx) => this.#sendAll(ctx), MAX_GAP_MS);
  readonly #waiting: Request[] = [];

  constructor(private readonly dispatcher: Dispatcher) {}

  add(ctx: Context, instanceId: string, tags: Tags): Promise<void> {
    return this.#submit(ctx, { operation: 'add-instance-tags', instanceId, tags });
  }

  /** A tag whose value someone has changed stays. */
  remove(ctx: Context, instanceId: string, tags: Tags): Promise<void> {
    return this.#submit(ctx, { operation: 'remove-instance-tags', instanceId, tags });
  }

  async #submit(ctx: Context, request: Request): Promise<void> {
    const denial = this.dispatcher.denialOn(request.operation, request.instanceId);
    if (denial) throw denial;
    this.#waiting.push(request);
    await this.#rounds.next(ctx);
    if (request.error) throw request.error;
  }

  async #sendAll(ctx: Context): Promise<void> {
    const alike = groupBy(this.#waiting.splice(0), ({ operation, tags }) =>
      JSON.stringify([operation, ...tags]),
    );
    const batches = [...alike.values()].flatMap((requests) => chunks(requests, MAX_IDS));
    await Promise.all(
      batches.map(async (batch) => {
        try {
          const rejected = await isolating(batch, (part) => this.#send(ctx, part), isCausedByInstance);
          for (const { item, error } of rejected) item.error = error;
        } catch (error) {
          for (const request of batch) request.error = toError(error);
        }
      }),
    );
  }

  async #send(ctx: Context, requests: readonly Request[]): Promise<void> {
    const [first] = requests;
    if (!first) return;
    const ids = requests.map(({ instanceId }) => instanceId);
    // kOps denies tagging instances regardless of their tags, so the tags do not explain a denial.
    const target = { ids, isTagged: () => Promise.resolve(undefined) };
    await this.dispatcher.run(ctx, first.operation, { ids, tags: first.tags }, target);
  }
}

/** The cloud will never know an instance by this ID. */
export function isImpossibleId(error: unknown): error is CloudError {
  return hasCode(error, ...MALFORMED_ID);
}

function isCausedByInstance(error: unknown): error is CloudError {
  return isCloudError(error, 'not-found', 'quota') || isImpossibleId(error);
}
