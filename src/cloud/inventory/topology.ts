import type { Context } from '../../base/context.ts';
import { hasCode, isCapabilityOff } from '../calls/cloud-error.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import type { Instance } from '../model/resources.ts';
import { Batcher } from './batcher.ts';

const MAX_IDS = 100;
/** AWS allows this call once a second. */
const MAX_GAP_MS = 1000;
const SILENCE_MS = 24 * 60 * 60_000;
const PAUSE_AFTER_FAILURE_MS = 5 * 60_000;

/** Besides instance IDs and types, these are what a silence can cover. */
const EVERYTHING = '*';
const UNEXPECTED = '?';

interface Question {
  readonly instance: Instance;
  readonly isExpected: boolean;
  layers?: readonly string[];
}

/** Where instances sit in AWS's network. Few types have an answer, so it learns what not to ask. */
export class Topology {
  readonly #reads = new Batcher((ctx) => this.#read(ctx), MAX_GAP_MS);
  readonly #silentUntil = new Map<string, number>();
  #questions: Question[] = [];

  constructor(private readonly dispatcher: Dispatcher) {}

  /** The network nodes above an instance, top first. `isExpected` says that its type is known to have some. */
  async layersOf(ctx: Context, instance: Instance, isExpected: boolean): Promise<readonly string[]> {
    const question: Question = { instance, isExpected };
    const isOff = this.dispatcher.capabilities.get('instance-topology')?.state === 'off';
    if (isOff || instance.state !== 'running' || this.#isSilenced(question)) return [];
    this.#questions.push(question);
    await this.#reads.next(ctx);
    return question.layers ?? [];
  }

  async #read(ctx: Context): Promise<void> {
    let open = this.#questions.splice(0);
    for (const [key, until] of this.#silentUntil)
      if (until < performance.now()) this.#silentUntil.delete(key);
    try {
      // One batch at a time, since each answer may silence the rest.
      while ((open = open.filter((question) => !this.#isSilenced(question))).length > 0) {
        await this.#ask(ctx, open.splice(0, MAX_IDS));
      }
    } catch (error) {
      if (isCapabilityOff(error)) return;
      if (hasCode(error, 'UnsupportedOperation')) {
        this.#silence(EVERYTHING, SILENCE_MS);
        return;
      }
      this.#silence(UNEXPECTED, PAUSE_AFTER_FAILURE_MS);
      throw error;
    }
  }

  async #ask(ctx: Context, batch: readonly Question[]): Promise<void> {
    const ids = new Set(batch.map(({ instance }) => instance.id));
    const answers = await this.dispatcher.run(ctx, 'read-topology', { ids: [...ids] });
    for (const question of batch) question.layers = answers.get(question.instance.id);
    const answeredTypes = new Set(batch.flatMap(({ instance, layers }) => (layers ? instance.type : [])));
    for (const { instance, isExpected, layers } of batch) {
      if (layers) continue;
      this.#silence(isExpected || answeredTypes.has(instance.type) ? instance.id : instance.type, SILENCE_MS);
    }
  }

  #silence(key: string, forMs: number): void {
    this.#silentUntil.set(key, performance.now() + forMs);
  }

  #isSilenced({ instance, isExpected }: Question): boolean {
    const keys = [EVERYTHING, instance.id, instance.type, ...(isExpected ? [] : [UNEXPECTED])];
    return keys.some((key) => (this.#silentUntil.get(key) ?? 0) > performance.now());
  }
}
