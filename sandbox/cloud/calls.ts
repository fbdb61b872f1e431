import type { Api } from './dialects.ts';

export type Service = Api | 'metadata';

export interface Call {
  /** Named as in `cloud.endpoints`. */
  readonly service: Service;
  /** For the metadata service, the method and path: `GET /latest/meta-data/instance-id`. */
  readonly action: string;
  /** As sent: `Filter.1.Name`. OAPI's JSON is flattened the same way: `Listeners.1.BackendPort`. */
  readonly params: Readonly<Record<string, string>>;
  /** Whether the action changes things when it succeeds. A dry run does not. */
  readonly write: boolean;
  readonly requestId: string;
  readonly receivedAt: number;
  readonly accessKeyId?: string;
  readonly signingName?: string;
  readonly signingRegion?: string;
  /** Absent until the cloud has decided, and for ever when the call hangs first. */
  status?: number;
  errorCode?: string;
  /**
   * Set when the policy or `faults.deny` refused the call: the right that it lacked, such as
   * `ec2:CreateTags`. For a create with tags, that can be another action than its own.
   */
  denied?: string;
}

/** The reply waits for a listener's promise. What a listener throws comes out of `cloud.close()`. */
export type CallListener = (call: Call) => unknown;

export class CallLog {
  readonly calls: Call[] = [];
  /** Bugs in the emulator and failed assertions in listeners, which must not pass for cloud errors. */
  readonly failures: unknown[] = [];
  readonly #listeners = new Set<CallListener>();

  listen(listener: CallListener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async notifyListeners(call: Call): Promise<void> {
    for (const listener of [...this.#listeners]) {
      try {
        await listener(call);
      } catch (failure) {
        this.failures.push(failure);
      }
    }
  }
}
