import { refuse } from './action.ts';

/** The error codes with which an API refuses a parameter. */
export interface ParamCodes {
  missing: string;
  invalid: string;
}

export type Range = readonly [min: number, max: number];

/** A request's parameters as a tree. Lists read alike as `Name.1` and as `Name.member.1`. */
export class Params {
  readonly #children = new Map<string, Params>();
  #value: string | undefined;

  private constructor(
    private readonly codes: ParamCodes,
    private readonly prefix: string,
  ) {}

  static from(flat: Readonly<Record<string, string>>, codes: ParamCodes): Params {
    const root = new Params(codes, '');
    for (const [path, value] of Object.entries(flat)) {
      const steps = path.split('.').filter((step) => step !== 'member');
      steps.reduce((parent, step) => parent.#ensureChild(step), root).#value = value;
    }
    return root;
  }

  names(): string[] {
    return [...this.#children.keys()];
  }

  child(name: string): Params | undefined {
    return this.#children.get(name);
  }

  has(name: string): boolean {
    return this.#children.has(name);
  }

  text(name: string): string | undefined {
    const child = this.child(name);
    return child && child.#value;
  }

  /** An empty text counts as missing. */
  required(name: string): string {
    const text = this.text(name);
    return text === undefined || text === '' ? this.missing(name) : text;
  }

  integer(name: string, [min, max]: Range): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    return this.invalid(name, `must be a whole number from ${min} to ${max}`);
  }

  requiredInteger(name: string, range: Range): number {
    return this.integer(name, range) ?? this.missing(name);
  }

  boolean(name: string): boolean | undefined {
    const text = this.text(name)?.toLowerCase();
    if (text === undefined) return undefined;
    return text === 'true' || text === 'false' ? text === 'true' : this.invalid(name, 'must be a boolean');
  }

  choice<const Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    return (
      choices.find((choice) => choice === text) ?? this.invalid(name, `must be one of ${choices.join(', ')}`)
    );
  }

  list(name: string): Params[] {
    const list = this.child(name);
    if (!list) return [];
    return [...list.#children].sort(([a], [b]) => Number(a) - Number(b)).map(([, member]) => member);
  }

  requiredList(name: string): Params[] {
    const members = this.list(name);
    return members.length > 0 ? members : this.missing(name);
  }

  texts(name: string): string[] {
    return this.list(name).map((member) => member.#value ?? '');
  }

  requiredTexts(name: string): string[] {
    return this.requiredList(name).map((member) => member.#value ?? '');
  }

  missing(name: string): never {
    return refuse(this.codes.missing, `The request must contain the parameter ${this.prefix}${name}.`);
  }

  invalid(name: string, reason: string): never {
    const value = this.text(name);
    const subject = value === undefined ? 'The value' : `The value '${value}'`;
    return refuse(this.codes.invalid, `${subject} of ${this.prefix}${name} ${reason}.`);
  }

  #ensureChild(name: string): Params {
    const child = this.child(name) ?? new Params(this.codes, `${this.prefix}${name}.`);
    this.#children.set(name, child);
    return child;
  }
}
