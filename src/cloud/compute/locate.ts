import type { Context } from '../../base/context.ts';
import type { Cloud } from '../cloud.ts';
import type { Instance } from '../model.ts';
import { parseProviderId } from './provider-id.ts';

/** What a Node tells us about the machine it runs on. */
export interface Clues {
  readonly name: string;
  readonly providerId?: string;
}

export type Location =
  | { readonly kind: 'found'; readonly instance: Instance }
  /** The providerID names an instance that the cloud does not list. */
  | { readonly kind: 'absent'; readonly instanceId: string }
  /** We cannot tell which instance is meant, which says nothing about whether it exists. */
  | { readonly kind: 'unmatched'; readonly why: string };

/** Finds each machine, with at most one merged read for those with a providerID and one for the rest. */
export async function locate(
  ctx: Context,
  cloud: Cloud,
  machines: readonly Clues[],
  maxAgeMs: number,
): Promise<(clues: Clues) => Location> {
  const { instances } = cloud.inventory;
  const ids = machines.flatMap(({ providerId = '' }) => parseProviderId(providerId)?.instanceId ?? []);
  const [byId, all] = await Promise.all([
    instances.byId(ctx, ids, maxAgeMs),
    machines.some(({ providerId }) => !providerId) ? instances.all(ctx, maxAgeMs) : [],
  ]);

  return ({ name, providerId }) => {
    if (!providerId) return matchByName(name, all);
    const instanceId = parseProviderId(providerId)?.instanceId;
    if (instanceId === undefined) {
      return { kind: 'unmatched', why: `its providerID ${JSON.stringify(providerId)} names no instance` };
    }
    const instance = byId.get(instanceId);
    return instance ? { kind: 'found', instance } : { kind: 'absent', instanceId };
  };
}

function matchByName(name: string, instances: readonly Instance[]): Location {
  const [instance, ...others] = instances.filter(
    ({ id, state, privateDnsName, tags }) =>
      state !== 'terminated' &&
      (id === name.split('.')[0] || privateDnsName === name || tags.get('OscK8sNodeName') === name),
  );
  if (instance && others.length === 0) return { kind: 'found', instance };
  return {
    kind: 'unmatched',
    why: `it has no providerID, and ${instance ? 'several instances have' : 'no instance has'} its name`,
  };
}
