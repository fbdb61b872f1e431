import type { Attributes } from '../../cloud/model/resources.ts';
import type { PlanContext } from '../desired/context.ts';
import type { SettingName } from '../settings/annotations.ts';
import type { Step } from './steps.ts';

type Name = keyof Attributes;

/** The cloud takes attributes in these blocks. */
const CONNECTION_BLOCKS: readonly Name[][] = [
  ['idleTimeoutSeconds'],
  ['crossZone'],
  ['draining', 'drainingTimeoutSeconds'],
];
const LOG_BLOCK: Name[] = ['accessLog', 'accessLogBucket', 'accessLogPrefix', 'accessLogIntervalMinutes'];

/** A predecessor leaves these as they are once their annotation is gone. */
const NEVER_RESET: Partial<Record<Name, SettingName>> = {
  drainingTimeoutSeconds: 'drainingTimeout',
  accessLog: 'accessLog',
  accessLogPrefix: 'accessLogPrefix',
  accessLogIntervalMinutes: 'accessLogInterval',
};

/** Access logs have a call of their own, so that a bad bucket blocks nothing else. */
export function planAttributes(
  context: PlanContext,
  name: string,
  present: Attributes,
  wanted: Attributes,
): Step[] {
  const { settings, stored } = context;
  const isInherited = (attribute: Name): boolean => {
    const setting = NEVER_RESET[attribute];
    return stored.inheritsAttribute(
      attribute,
      present[attribute],
      wanted[attribute],
      setting !== undefined && settings[setting] === undefined,
    );
  };
  const differs = (attribute: Name): boolean =>
    wanted[attribute] !== undefined && wanted[attribute] !== present[attribute] && !isInherited(attribute);

  const stepFor = (blocks: readonly Name[][], hint?: string): Step[] => {
    const changed = blocks.flat().filter(differs);
    if (changed.length === 0) return [];
    const sent = blocks.filter((block) => block.some((attribute) => changed.includes(attribute))).flat();
    const attributes = Object.fromEntries(
      Object.entries(wanted).filter(([attribute]) => sent.includes(attribute as Name)),
    );
    return [{ role: 'extra', action: { kind: 'set-attributes', name, attributes }, hint }];
  };
  return [
    ...stepFor(CONNECTION_BLOCKS),
    ...stepFor(
      [LOG_BLOCK],
      `Check ${settings.keyOf('accessLogBucket')}, and that the bucket lets the cloud write.`,
    ),
  ];
}
