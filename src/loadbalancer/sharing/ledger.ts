import { ruleKey } from '../../cloud/compute/rules.ts';
import type { Rule } from '../../cloud/model.ts';
import type { Stake } from '../plan/steps.ts';

const SETTLED = 'settled';

/**
 * What every Service counts on in shared groups. It lives in memory and starts empty, so silence means
 * "unknown": a rule may go only when all that could depend on it have settled without it.
 */
export class Ledger {
  readonly #entries = new Map<string, ReadonlySet<string>>();
  readonly #counts = new Map<string, number>();

  /** While a Service is changing, it counts on both what it had and what it will have. */
  hold(key: string, stake: Stake): void {
    const earlier = [...(this.#entries.get(key) ?? [])].filter((mark) => !mark.startsWith(SETTLED));
    this.#replace(key, new Set([...earlier, ...marksOf(stake)]));
  }

  /** Returns whether that is news. */
  settle(key: string, stake: Stake): boolean {
    const settled = [
      `${SETTLED} service ${key}`,
      ...stake.balancerNames.map((name) => `${SETTLED} balancer ${name}`),
    ];
    const marks = new Set([...settled, ...marksOf(stake)]);
    const earlier = this.#entries.get(key);
    if (earlier?.size === marks.size && [...marks].every((mark) => earlier.has(mark))) return false;
    this.#replace(key, marks);
    return true;
  }

  forget(key: string): void {
    this.#replace(key, new Set());
    this.#entries.delete(key);
  }

  needsRule(groupId: string, rule: Rule): boolean {
    return this.#counts.has(ruleMark(groupId, rule));
  }

  needsGroup(id: string): boolean {
    return this.#counts.has(`group ${id}`);
  }

  hasSettled(kind: 'service' | 'balancer', name: string): boolean {
    return this.#counts.has(`${SETTLED} ${kind} ${name}`);
  }

  #replace(key: string, marks: ReadonlySet<string>): void {
    for (const mark of marks) this.#counts.set(mark, (this.#counts.get(mark) ?? 0) + 1);
    for (const mark of this.#entries.get(key) ?? []) {
      const left = (this.#counts.get(mark) ?? 0) - 1;
      if (left > 0) this.#counts.set(mark, left);
      else this.#counts.delete(mark);
    }
    this.#entries.set(key, marks);
  }
}

function marksOf({ needs, groupIds }: Stake): string[] {
  const rules = [...needs].flatMap(([groupId, needed]) => needed.map((rule) => ruleMark(groupId, rule)));
  return [...rules, ...groupIds.map((id) => `group ${id}`)];
}

function ruleMark(groupId: string, rule: Rule): string {
  return `rule ${groupId} ${ruleKey(rule)}`;
}
