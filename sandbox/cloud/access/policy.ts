// IAM and EIM policy documents, and how they judge a request.
import { wildcard } from '../wildcard.ts';

type OneOrMore = string | readonly string[];

export interface Statement {
  readonly Sid?: string;
  readonly Effect: 'Allow' | 'Deny';
  readonly Action: OneOrMore;
  /** Every resource when left out. */
  readonly Resource?: OneOrMore;
  /** By operator, then by key. The operators are `StringEquals`, `StringLike` and `Null`. */
  readonly Condition?: Readonly<Record<string, Readonly<Record<string, OneOrMore>>>>;
}

export interface PolicyDocument {
  readonly Version?: string;
  readonly Statement: readonly Statement[];
}

/** One action on one resource. A call can need several. */
export interface AccessRequest {
  /** With its prefix: `ec2:CreateTags`. */
  action: string;
  /** An ARN, or `*` for a call that names no resource. */
  resource: string;
  /** The values of condition keys, such as `aws:RequestTag/team`. */
  context: Record<string, string>;
  /** The resource does not exist, so it has no tags to meet a condition with. */
  isMissing?: boolean;
}

const OPERATORS = new Map<string, (actual: string | undefined, wanted: string) => boolean>([
  ['StringEquals', (actual, wanted) => actual === wanted],
  ['StringLike', (actual, wanted) => actual !== undefined && wildcard(wanted).test(actual)],
  ['Null', (actual, wanted) => String(actual === undefined) === wanted],
]);

/** A statement must allow the request, and none may deny it. */
export function allows(policy: PolicyDocument, request: AccessRequest): boolean {
  const effects = policy.Statement.filter((each) => applies(each, request)).map(({ Effect }) => Effect);
  return effects.includes('Allow') && !effects.includes('Deny');
}

export function withoutConditions(policy: PolicyDocument): PolicyDocument {
  const kept = policy.Statement.filter(({ Effect, Condition }) => Effect === 'Allow' || !Condition);
  return { ...policy, Statement: kept.map((statement) => ({ ...statement, Condition: undefined })) };
}

/** The policy with these actions allowed on every resource. `undefined` allows everything already. */
export function granting(policy: PolicyDocument | undefined, ...actions: string[]): PolicyDocument {
  const Action = actions.map(qualified);
  const rest = withoutActions(policy ?? EVERYTHING, 'Deny', Action);
  return { ...rest, Statement: [...rest.Statement, { Effect: 'Allow', Action }] };
}

/** The policy with these actions allowed on no resource. */
export function withdrawing(policy: PolicyDocument | undefined, ...actions: string[]): PolicyDocument {
  const Action = actions.map(qualified);
  const rest = withoutActions(policy ?? EVERYTHING, 'Allow', Action);
  // One action cannot be cut out of a wildcard, so it has to be denied.
  const hasWildcard = rest.Statement.some(
    (each) => each.Effect === 'Allow' && /[*?]/.test(String(each.Action)),
  );
  return hasWildcard ? { ...rest, Statement: [...rest.Statement, { Effect: 'Deny', Action }] } : rest;
}

/** A bare `CreateTags` stands for that action of every API. */
export function qualified(action: string): string {
  return action.includes(':') ? action : `*:${action}`;
}

export function namesAction(patterns: OneOrMore, action: string): boolean {
  const matches = (pattern: string) =>
    /[*?]/.test(pattern)
      ? wildcard(pattern, 'i').test(action)
      : pattern.toLowerCase() === action.toLowerCase();
  return [patterns].flat().some(matches);
}

const EVERYTHING: PolicyDocument = { Statement: [{ Effect: 'Allow', Action: '*' }] };

function withoutActions(
  policy: PolicyDocument,
  effect: Statement['Effect'],
  actions: string[],
): PolicyDocument {
  const Statement = policy.Statement.flatMap((statement) => {
    if (statement.Effect !== effect) return [statement];
    const Action = [statement.Action].flat().filter((action) => !namesAction(actions, action));
    return Action.length > 0 ? [{ ...statement, Action }] : [];
  });
  return { ...policy, Statement };
}

function applies({ Action, Resource = '*', Condition = {} }: Statement, request: AccessRequest): boolean {
  return (
    namesAction(Action, request.action) &&
    [Resource].flat().some((pattern) => wildcard(pattern).test(request.resource)) &&
    Object.entries(Condition).every(([operator, keys]) => conditionMatches(operator, keys, request))
  );
}

/** Every key must have one of its values. Keys are compared without case, and values with it. */
function conditionMatches(
  operator: string,
  keys: Record<string, OneOrMore>,
  { context }: AccessRequest,
): boolean {
  const test = OPERATORS.get(operator);
  if (!test) throw new Error(`The emulator does not know the condition operator ${operator}.`);
  return Object.entries(keys).every(([key, values]) => {
    const actual = Object.entries(context).find(([name]) => name.toLowerCase() === key.toLowerCase())?.[1];
    return [values].flat().some((wanted) => test(actual, wanted));
  });
}
