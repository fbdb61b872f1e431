import { isIPv4 } from 'node:net';
import type { Instance } from '../model/resources.ts';
import type { Profile } from '../profiles/profile.ts';

export interface ProviderId {
  readonly instanceId: string;
  readonly zone?: string;
}

// The ID's length is bounded, since an overlong filter value fails a read that other Nodes share.
const FORMS = /^(?:(?:aws|osc):\/\/\/*(?:(?<zone>[^/]+)\/)?)?(?<instanceId>i-[0-9a-z]{1,32})\/?$/;
const FARGATE_FORMS = /^(?:aws:\/\/\/*(?:(?<zone>[^/]+)\/)?(?:[^/]+\/)?)?fargate-(?<host>[^/]+)$/;

/** Reads `aws:///zone/id`, `aws://zone/id`, `aws:///id`, the same with `osc`, and a bare ID. */
export function parseProviderId(text: string): ProviderId | undefined {
  const { zone, instanceId } = FORMS.exec(text)?.groups ?? {};
  return instanceId === undefined ? undefined : { instanceId, zone };
}

/** A Fargate Node has no instance. Its ID ends in `fargate-10.0.0.1` or `fargate-ip-10-0-0-1.<domain>`. */
export function parseFargateId(text: string): { readonly ip: string; readonly zone?: string } | undefined {
  const { zone, host = '' } = FARGATE_FORMS.exec(text)?.groups ?? {};
  const ip = /^ip-([\d-]+)(?:\.|$)/.exec(host)?.[1]?.replaceAll('-', '.') ?? host;
  return isIPv4(ip) ? { ip, zone } : undefined;
}

/** Outscale's controllers and installers write `aws` too. */
export function providerIdOf({ zone, id }: Pick<Instance, 'zone' | 'id'>): string {
  return `aws:///${zone}/${id}`;
}

/** Whether the text shows that its machine is in this cloud and region. One without a zone does not. */
export function isLocalProviderId(text: string, { nodes, regions }: Profile, region: string): boolean {
  const id = parseProviderId(text);
  const fargate = nodes.hasFargate ? parseFargateId(text) : undefined;
  const zone = id && nodes.ownInstanceId.test(id.instanceId) ? id.zone : fargate?.zone;
  return (
    nodes.providerIdSchemes.some((scheme) => text.startsWith(`${scheme}://`)) &&
    regions.inZoneName.exec(zone ?? '')?.[0] === region
  );
}
