import { readRecord } from './adoption/replacement-record.ts';
import { validate } from './desired.ts';
import { bySeverity, contextOf, planInPlace, toPlan } from './in-place.ts';
import { createPlanContext } from './kinds.ts';
import type { Inputs } from './observe/inputs.ts';
import type { PlanContext } from './plan/context.ts';
import { planRemoval } from './removal.ts';
import { continueReplacement, narrowBoth, startReplacement } from './replace.ts';
import { publishedGeneration, splitGenerations } from './replacement/generations.ts';
import { planNarrowing } from './security-groups/narrowing.ts';
import { collect, notice, type Planning } from './spec/diagnostics.ts';
import { spellingsOf } from './spec/spelling.ts';
import { type Changes, NO_CHANGES, type Plan } from './steps/steps.ts';

/**
 * The steps from what the cloud shows to what the Service asks for, with the diagnostics and the addresses for
 * its status. The controller, `plan` and `doctor` all go by this. It is pure: it reads and writes nothing.
 */
export function evaluate(inputs: Inputs): Plan {
  const record = readRecord(inputs.service);
  switch (inputs.intent) {
    case 'pause':
      return toPlan(pause(inputs));
    case 'delete': {
      // No annotation counts but the deletion policy.
      const { written } = spellingsOf(inputs.service, inputs.cloud.profile.balancing);
      return toPlan(planRemoval(contextOf(inputs, written)));
    }
    case 'narrow-ranges': {
      const steps = record ? narrowBoth(inputs, record).steps : planNarrowing(contextOf(inputs));
      return { ...NO_CHANGES, steps, problems: [], notices: [], awaitsHealth: false };
    }
    case 'ensure':
    case 'update-backends': {
      if (record) return continueReplacement(inputs, record);
      const plan = planInPlace(inputs);
      return startReplacement(inputs, plan) ?? plan;
    }
  }
}

/** The part of `evaluate` that needs nothing from the cloud, for `doctor --offline`. */
export function checkSpec(inputs: Inputs): Pick<Plan, 'problems' | 'notices'> {
  const { value: context, diagnostics } = collect(createPlanContext(inputs));
  return bySeverity([...diagnostics, ...collect(validate(context)).diagnostics]);
}

/** The context of the balancers that the Service's address leads to, for questions about them. */
export function servingContext(inputs: Inputs): PlanContext {
  const record = readRecord(inputs.service);
  if (!record) return contextOf(inputs);
  const views = splitGenerations(inputs, record);
  return contextOf(views[publishedGeneration(inputs, record) ?? (record.leaving === 'old' ? 'next' : 'old')]);
}

/** It claims nothing and commits to nothing, so its rules in shared groups stay, whatever is repaired by hand. */
function* pause({ options }: Inputs): Planning<Changes> {
  const cause = options.paused
    ? 'the controller runs with --pause-load-balancers'
    : 'outrigger.ccm/paused is set';
  yield notice('Paused', `Nothing is changed or deleted in the cloud for this Service while ${cause}.`);
  return NO_CHANGES;
}
