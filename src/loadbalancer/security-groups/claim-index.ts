import type { Rule } from '../../cloud/model/resources.ts';
import { ruleKey } from '../../cloud/model/rules.ts';
import type { RuleClaims } from '../steps/steps.ts';

const COMMITTED = 'committed';

/**
 * What every Service counts on in shared groups. It lives in memory and starts empty, so silence means
 * "unknown": a rule may go only when all that could depend on it have committed without it.
 */
export class ClaimIndex {
  readonly #entries = new Map<string, ReadonlySet<string>>();
  readonly #counts = new Map<string, number>();

  /** While a Service is changing, it counts on both what it had and what it will have. */
  add(key: string, ruleClaims: RuleClaims): void {
    const earlier = [...(this.#entries.get(key) ?? [])].filter((mark) => !mark.startsWith(COMMITTED));
    this.#replace(key, new Set([...earlier, ...marksOf(ruleClaims)]));
  }

  /** Returns true if the claims changed. */
  commit(key: string, ruleClaims: RuleClaims): boolean {
    const committed = [
      `${COMMITTED} service ${key}`,
      ...ruleClaims.balancerKeys.map((balancer) => `${COMMITTED} balancer ${balancer}`),
    ];
    const marks = new Set([...committed, ...marksOf(ruleClaims)]);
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

  hasCommitted(kind: 'service' | 'balancer', name: string): boolean {
    return this.#counts.has(`${COMMITTED} ${kind} ${name}`);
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

function marksOf({ needs, groupIds }: RuleClaims): string[] {
  const rules = [...needs].flatMap(([groupId, needed]) => needed.map((rule) => ruleMark(groupId, rule)));
  return [...rules, ...groupIds.map((id) => `group ${id}`)];
}

function ruleMark(groupId: string, rule: Rule): string {
  return `rule ${groupId} ${ruleKey(rule)}`;
}
