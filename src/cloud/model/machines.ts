// What it takes to launch an instance.
import type { Tags } from './resources.ts';

export const CLIENT_TOKEN_PREFIX = 'or-';

export interface Image {
  readonly id: string;
  readonly name: string;
  /** An ISO 8601 time. */
  readonly createdAt: string;
  readonly isAvailable: boolean;
  /** Such as `/dev/sda1`. */
  readonly rootDevice: string;
}

/** `owner` is an account ID, an alias or `self`. `name` may hold `*`, which not every API applies. */
export type ImageQuery = { readonly id: string } | { readonly name: string; readonly owner: string };

export interface InstanceSize {
  readonly cpus: number;
  readonly memoryMiB: number;
  /** As Kubernetes spells it. */
  readonly architecture: string;
}

export interface LaunchRequest {
  /** A repeated request with the same token launches no second instance. */
  readonly clientToken: string;
  readonly imageId: string;
  readonly type: string;
  readonly subnetId: string;
  readonly groupIds: readonly string[];
  readonly userData: Buffer;
  readonly rootDevice: string;
  readonly rootVolumeGiB?: number;
  readonly keyName?: string;
  readonly instanceProfile?: string;
  /** Sent only where the cloud can tag an instance as it launches. */
  readonly tags: Tags;
}
