import { UserError } from '../../base/errors.ts';
import type { Draft } from './draft.ts';

/** Where access logs go, if they are on. */
export function accessLogOf({
  settings,
  findings,
}: Draft): { accessLogBucket: string; accessLogPrefix: string } | undefined {
  const { accessLog, accessLogBucket, accessLogPrefix = '' } = settings;
  if (accessLog && accessLogBucket !== undefined) return { accessLogBucket, accessLogPrefix };
  if (accessLog) {
    throw new UserError(
      `${settings.keyOf('accessLog')} needs a bucket: name one in ${settings.keyOf('accessLogBucket')}.`,
      'InvalidAnnotation',
    );
  }
  if (accessLog === undefined && accessLogBucket !== undefined) {
    findings.notice(
      'IgnoredSetting',
      `${settings.keyOf('accessLogBucket')} has no effect without ${settings.keyOf('accessLog')}.`,
    );
  }
  return undefined;
}
