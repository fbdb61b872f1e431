// `--extra-node-labels`. Its values are Go templates, of which only field references are supported.

import { UserError } from '../base/errors.ts';
import type { Instance } from '../cloud/model/resources.ts';
import { isLabelKey, isLabelValue, LABEL_FORM } from '../kube/label-syntax.ts';

type Piece = (instance: Instance, region: string) => string | undefined;

export interface ExtraLabel {
  readonly key: string;
  /** Whether the value depends on the machine. */
  readonly isTemplate: boolean;
  /** Undefined when the machine lacks a tag that the template names. */
  readonly valueFor: Piece;
}

const FIELDS = new Map<string, Piece>([
  ['.ID', ({ id }) => id],
  ['.SubRegion', ({ zone }) => zone],
  ['.Region', (_, region) => region],
  ['.VmType', ({ type }) => type],
]);
const MAX_TEMPLATE_LENGTH = 1024;
const ACTION = /(?:\s*\{\{-\s|\{\{)(.*?)(?:\s-\}\}\s*|\}\})/;
const TAG = /^(?:\.Tags\.(\w+)|index\s+\.Tags\s+(?:"([^"\\]*)"|`([^`]*)`))$/;

export function parseExtraLabels(pairs: ReadonlyMap<string, string>): ExtraLabel[] {
  return Array.from(pairs, ([key, template]) => {
    if (!isLabelKey(key)) refuse(key, `the name, after any domain and "/", must be ${LABEL_FORM}`);
    if (template.length > MAX_TEMPLATE_LENGTH)
      refuse(key, `the value is longer than ${MAX_TEMPLATE_LENGTH} characters`);
    // Text and actions alternate.
    const parts = template.split(ACTION);
    const isTemplate = parts.length > 1;
    const pieces = parts.map((part, index) => (index % 2 ? action(key, part.trim()) : text(key, part)));
    if (!isTemplate && !isLabelValue(template)) refuse(key, `the value must be ${LABEL_FORM}`);
    const valueFor: Piece = (instance, region) => {
      const values = pieces.map((piece) => piece(instance, region));
      return values.includes(undefined) ? undefined : values.join('');
    };
    return { key, isTemplate, valueFor };
  });
}

function text(key: string, part: string): Piece {
  return part.includes('{{') ? refuse(key, 'a "{{" is never closed') : () => part;
}

function action(key: string, source: string): Piece {
  const [, plain, quoted, raw] = TAG.exec(source) ?? [];
  const tag = plain ?? quoted ?? raw;
  if (tag !== undefined) return ({ tags }) => tags.get(tag);
  const known = [...FIELDS.keys(), '.Tags.key', 'index .Tags "key"'];
  return FIELDS.get(source) ?? refuse(key, `{{ ${source} }} is none of ${known.join(', ')}`);
}

function refuse(key: string, why: string): never {
  throw new UserError(`--extra-node-labels cannot set ${JSON.stringify(key)}: ${why}.`);
}
