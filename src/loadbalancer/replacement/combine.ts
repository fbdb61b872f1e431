// Makes one plan of the plans of two generations.

import { groupBy } from '../../base/lists.ts';
import type { Service } from '../../kube/objects.ts';
import {
  isStored,
  writeRecord,
  type GenerationName,
  type ReplacementRecord,
} from '../adoption/replacement-record.ts';
import { storeState } from '../steps/builders.ts';
import type { Plan, RuleClaims } from '../steps/steps.ts';

/** What one generation contributes. */
export type GenerationPlan = Pick<Plan, 'steps' | 'ruleClaims' | 'awaitsHealth'> & {
  readonly generation: GenerationName;
};

export interface Combined extends Pick<Plan, 'steps' | 'ruleClaims' | 'awaitsHealth'> {
  /** As it is stored once the steps are taken. */
  readonly record: ReplacementRecord;
}

/** The record is stored first, and each generation's own state goes into it. */
export function combine(
  service: Service,
  first: ReplacementRecord,
  parts: readonly GenerationPlan[],
): Combined {
  let record = first;
  const steps = isStored(service, record) ? [] : [storeState(writeRecord(record))];
  for (const { generation, steps: own } of parts) {
    for (const step of own) {
      if (step.action.kind !== 'store-state') {
        steps.push(step);
        continue;
      }
      record = { ...record, [generation]: { ...record[generation], entries: step.action.entries } };
      steps.push({ ...step, action: { kind: 'store-state', entries: writeRecord(record) } });
    }
  }
  const ruleClaims = mergeClaims(parts.map((part) => part.ruleClaims));
  return { steps, ruleClaims, awaitsHealth: parts.some((part) => part.awaitsHealth), record };
}

function mergeClaims(all: readonly RuleClaims[]): RuleClaims {
  const byGroup = groupBy(
    all.flatMap(({ needs }) => [...needs]),
    ([groupId]) => groupId,
  );
  return {
    needs: new Map(Array.from(byGroup, ([groupId, lists]) => [groupId, lists.flatMap(([, rules]) => rules)])),
    groupIds: all.flatMap(({ groupIds }) => groupIds),
    balancerKeys: all.flatMap(({ balancerKeys }) => balancerKeys),
  };
}

/** The cloud writes and the claims that remain once `plan` is carried out. */
export function combineWithRemoval(plan: Plan, removal: Plan): Pick<Plan, 'steps' | 'ruleClaims'> {
  const steps = removal.steps.filter(({ action }) => action.kind !== 'store-state');
  return { steps, ruleClaims: mergeClaims([plan.ruleClaims, removal.ruleClaims]) };
}
