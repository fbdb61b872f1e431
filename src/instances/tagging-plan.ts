import { createHash } from 'node:crypto';
import { parseProviderId } from '../cloud/identity/provider-id.ts';
import type { Tags } from '../cloud/model/resources.ts';
import type { Node } from '../kube/objects.ts';

/** The Go controller's label and digest, so that neither retags what the other has tagged. */
export const TAGGED_LABEL = 'k8s.io/cloud-provider-aws';

export function tagsDigest(tags: Tags): string {
  const pairs = Array.from(tags, ([key, value]) => Buffer.from(`${key}=${value}`));
  const bytewise = pairs.sort((left, right) => Buffer.compare(left, right));
  return createHash('md5').update(bytewise.join(',')).digest('hex');
}

/** Undefined for a Node with no instance to tag: one on Fargate, or without a providerID that we can read. */
export function taggableIdOf({ spec: { providerID = '' } }: Node): string | undefined {
  return parseProviderId(providerID)?.instanceId;
}

/** Whether the tagging controller would tag the Node's instance, and then set the label to `digest`. */
export function needsTagging(node: Node, digest: string): boolean {
  return taggableIdOf(node) !== undefined && node.metadata.labels[TAGGED_LABEL] !== digest;
}
