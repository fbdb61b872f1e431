import { type Capability, capabilityFor } from '../../cloud/model/capabilities.ts';
import { MISSING_RIGHT, remedyIfOff } from '../observe/capabilities.ts';
import { notice, type Planning } from '../spec/diagnostics.ts';
import { isCloudAction, type Step } from '../steps/steps.ts';
import type { PlanContext } from './context.ts';

/** The settings that a balancer can go without, by the capability that sets them. */
const OPTIONAL_SETTINGS: Partial<Record<Capability, string>> = {
  'tls-policy': 'The TLS policy',
  'proxy-protocol': 'The PROXY protocol',
  'balancer-attributes': 'The idle timeout, connection draining and access log',
  'several-certificates': 'The certificates after the first',
  'target-group-attributes': "The target groups' attributes, such as the PROXY protocol,",
};

/** Leaves out the steps for optional settings whose capability is off, and says so. */
export function* withoutDeniedSteps({ observed }: PlanContext, steps: readonly Step[]): Planning<Step[]> {
  const allowed: Step[] = [];
  for (const step of steps) {
    const capability = isCloudAction(step.action) ? capabilityFor(step.action) : undefined;
    const setting = capability && OPTIONAL_SETTINGS[capability];
    const remedy = setting && remedyIfOff(observed, capability);
    if (!remedy) allowed.push(step);
    else
      yield notice(
        MISSING_RIGHT,
        `${setting} cannot be set as the Service asks: ${remedy}.`,
        ...(step.settings ?? []),
      );
  }
  return allowed;
}
