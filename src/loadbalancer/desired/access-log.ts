import { UserError } from '../../base/errors.ts';
import type { PlanContext } from './context.ts';

/** Where access logs go, if they are on. */
export function accessLogOf({
  settings,
  diagnostics,
}: PlanContext): { accessLogBucket: string; accessLogPrefix: string } | undefined {
  const { accessLog, accessLogBucket, accessLogPrefix = '' } = settings;
  if (accessLog && accessLogBucket !== undefined) return { accessLogBucket, accessLogPrefix };
  if (accessLog) {
    throw new UserError(
      `${settings.keyOf('accessLog')} needs a bucket: name one in ${settings.keyOf('accessLogBucket')}.`,
      'InvalidAnnotation',
    );
  }
  if (accessLog === undefined && accessLogBucket !== undefined) {
    diagnostics.notice(
      'IgnoredSetting',
      `${settings.keyOf('accessLogBucket')} has no effect without ${settings.keyOf('accessLog')}.`,
    );
  }
  return undefined;
}
