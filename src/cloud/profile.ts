import { aws } from './profiles/aws.ts';
import { outscale } from './profiles/outscale.ts';
import type { Profile, ProviderName } from './profiles/profile.ts';

export const PROFILES: Readonly<Record<ProviderName, Profile>> = { osc: outscale, aws };
