import type { Instance } from '../model.ts';

export interface ProviderId {
  readonly instanceId: string;
  readonly zone?: string;
}

const FORMS = /^(?:(?:aws|osc):\/\/\/*(?:(?<zone>[^/]+)\/)?)?(?<instanceId>i-[0-9a-z]+)\/?$/;

/** Reads `aws:///zone/id`, `aws://zone/id`, `aws:///id`, the same with `osc`, and a bare ID. */
export function parseProviderId(text: string): ProviderId | undefined {
  const { zone, instanceId } = FORMS.exec(text)?.groups ?? {};
  return instanceId === undefined ? undefined : { instanceId, zone };
}

/** Outscale's controllers and installers write `aws` too. */
export function providerIdOf({ zone, id }: Instance): string {
  return `aws:///${zone}/${id}`;
}
