/** What a step does, in words. Without `before` it creates something, and without `after` it removes it. */
export interface Change {
  readonly resource: string;
  /** The part of the resource, if it is not the whole. */
  readonly part?: string;
  readonly before?: string;
  readonly after?: string;
}

export function verbOf({ before, after }: Change): 'create' | 'change' | 'delete' {
  return before === undefined ? 'create' : after === undefined ? 'delete' : 'change';
}

/** One write that a controller would make. */
export interface PreviewStep {
  /** The write as data, with every item that `change` abridges. */
  readonly action: { readonly kind: string; readonly [field: string]: unknown };
  readonly change: Change;
  /** Whether connections can fail because of it. */
  readonly disruptive?: boolean;
  /** Whether it touches nothing but the controller's own records. */
  readonly bookkeeping?: boolean;
}

export interface Remark {
  /** `unknown` is a read that failed, which leaves the preview incomplete. */
  readonly level: 'unknown' | 'problem' | 'notice';
  readonly reason: string;
  readonly message: string;
}

/** What a controller would do about one object, and what it would say. */
export interface Preview {
  readonly kind: 'Service' | 'Shared' | 'Node' | 'Routes' | 'NodePool' | 'Machine';
  readonly name: string;
  readonly steps: readonly PreviewStep[];
  readonly remarks: readonly Remark[];
}

export function remarks(level: Remark['level'], findings: readonly Omit<Remark, 'level'>[]): Remark[] {
  return findings.map(({ reason, message }) => ({ level, reason, message }));
}
