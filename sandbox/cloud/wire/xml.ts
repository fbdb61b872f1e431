import type { Value } from './action.ts';

const SPECIAL = /[<>&"\r]/g;

export function xmlDocument(root: string, content: Value, listItem: string, namespace?: string): string {
  const attribute = namespace ? ` xmlns="${namespace}"` : '';
  return `<?xml version="1.0" encoding="UTF-8"?>\n<${root}${attribute}>${render(content, listItem)}</${root}>`;
}

/** Concatenates in place, since one page of instances has some fifty thousand elements. */
function render(value: Value, listItem: string): string {
  if (typeof value !== 'object') return String(value).replace(SPECIAL, (sign) => `&#${sign.charCodeAt(0)};`);
  let xml = '';
  if (isList(value)) {
    for (const member of value) xml += element(listItem, member, listItem);
  } else {
    for (const name in value) xml += element(name, value[name], listItem);
  }
  return xml;
}

function element(name: string, value: Value, listItem: string): string {
  return value === undefined ? '' : `<${name}>${render(value, listItem)}</${name}>`;
}

function isList(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}
