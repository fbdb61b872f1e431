import { CloudError } from '../../cloud/calls/cloud-error.ts';
import type { Capabilities, Capability, CapabilityStatus } from '../../cloud/model/capabilities.ts';

/** The reason of everything that is left undone because a capability is off. */
export const MISSING_RIGHT = 'MissingRight';

interface HasCapabilities {
  readonly capabilities: Capabilities;
}

export function stateOf(
  { capabilities }: HasCapabilities,
  capability: Capability,
): CapabilityStatus['state'] {
  return capabilities.get(capability)?.state ?? 'on';
}

/** What would turn on the first of these that is off, if any is. */
export function remedyIfOff({ capabilities }: HasCapabilities, ...names: Capability[]): string | undefined {
  return names.map((name) => capabilities.get(name)).find((status) => status?.state === 'off')?.remedy;
}

/** Resolves to undefined if the read needs a capability that is off. */
export async function unlessOff<T>(read: Promise<T> | undefined): Promise<T | undefined> {
  return read?.catch((error: unknown) => {
    if (error instanceof CloudError && error.capability) return undefined;
    throw error;
  });
}

/** Whether the error is the first sign that a capability is off, so that another plan can do without it. */
export function isFirstDenial(error: Error, planned: HasCapabilities): boolean {
  return (
    error instanceof CloudError &&
    error.capability !== undefined &&
    stateOf(planned, error.capability) !== 'off'
  );
}
