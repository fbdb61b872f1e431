// What the CRD cannot check. Each mistake is a UserError.
import { UserError } from '../../base/errors.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';
import { isLabelKey, isLabelValue, LABEL_FORM } from '../../kube/label-syntax.ts';
import { userDataOf } from '../api/template.ts';
import { POOL_LABEL, type NodePool, type Template } from '../api/types.ts';
import { MAX_FILE_NAME_LENGTH, OWN_FILES } from '../bootstrap/files.ts';
import { IDENTITY_SECRET } from '../api/types.ts';
import type { PoolOptions } from './scope.ts';

const BAD_USER_DATA = 'InvalidUserData';

/** Labels and tags that would be refused, or would mislead a controller. */
export function checkTemplate({ profile, self }: CloudInfo, template: Template): void {
  const { labels = {}, taints = [], tags = {} } = template;
  if (self.vpcId === undefined) refuse('Node pools need a network, and this cluster is outside any.');
  const pairs = [...Object.entries(labels), ...taints.map(({ key, value = '' }) => [key, value] as const)];
  for (const [key, value] of pairs) {
    if (!isLabelKey(key) || !isLabelValue(value))
      refuse(
        `${JSON.stringify(`${key}=${value}`)} cannot be a label or a taint: its name and its value must each be ${LABEL_FORM}.`,
      );
  }
  if (POOL_LABEL in labels) refuse(`Outrigger sets the label ${POOL_LABEL} itself. Remove it from labels.`);

  const { prefix, legacyKey, legacyMarksMembership } = profile.clusterTags;
  for (const key of Object.keys(tags)) {
    const isReserved = [prefix, OWN_TAG_PREFIX, 'aws:'].some((start) => key.startsWith(start));
    if (!key || isReserved || (legacyMarksMembership && key === legacyKey))
      refuse(
        `The tag key ${JSON.stringify(key)} is empty, or is Outrigger's or the cloud's to set. Remove it from tags.`,
      );
  }
  if (template.instanceProfile && !profile.machines.hasInstanceProfiles)
    refuse(`${profile.title} has no instance profiles. Remove instanceProfile.`);
}

/** A Verified instance is given every key of its Secret. */
export function checkSecretNames({ spec }: NodePool, { credentialsSecret }: PoolOptions): void {
  const { secretName, delivery } = userDataOf(spec.template);
  if (
    secretName === IDENTITY_SECRET ||
    secretName === credentialsSecret ||
    (delivery !== 'Direct' && secretName === spec.credentials?.secretName)
  )
    refuse(
      `The Secret ${secretName} holds keys that no instance may have. Put the user data in a Secret of its own.`,
      BAD_USER_DATA,
    );
}

/** `entries` are those of the Secret that the template names. */
export function checkUserData(
  { profile }: CloudInfo,
  template: Template,
  entries: ReadonlyMap<string, Buffer>,
): void {
  const { secretName, key, delivery } = userDataOf(template);
  const title = `The key ${JSON.stringify(key)} of the Secret ${secretName}`;
  const bytes = entries.get(key);
  if (!bytes?.length)
    refuse(`${title} is missing or empty. Add it, or name another in userData.key.`, BAD_USER_DATA);
  if (delivery === 'Direct') {
    const { maxUserDataBytes } = profile.machines;
    if (bytes.length > maxUserDataBytes)
      refuse(
        `${title} has ${bytes.length} bytes, and ${profile.title} takes ${maxUserDataBytes}. Shorten it, or use the delivery Verified.`,
        BAD_USER_DATA,
      );
    return;
  }

  const [firstLine = ''] = bytes.toString('utf8', 0, 1024).split('\n');
  if (/^\ufeff|\r$|\0/.test(firstLine))
    refuse(
      `${title} is run as a script, so save it as UTF-8 with Unix line ends and no byte-order mark.`,
      BAD_USER_DATA,
    );
  if (firstLine.startsWith('#cloud-config'))
    refuse(
      `${title} is run as a script, and holds a cloud-config. Rewrite it, or use the delivery Direct.`,
      BAD_USER_DATA,
    );
  const clash = [...entries.keys()].find(
    (name) => name !== key && (OWN_FILES.includes(name) || name.length > MAX_FILE_NAME_LENGTH),
  );
  if (clash)
    refuse(
      `The key ${clash} of the Secret ${secretName} is too long, or is a file that Outrigger writes. Rename it.`,
      BAD_USER_DATA,
    );
}

function refuse(message: string, reason = 'InvalidTemplate'): never {
  throw new UserError(message, reason);
}
