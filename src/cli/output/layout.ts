import type { Line, Span } from './terminal.ts';

export const WIDTH = 100;

export function widthOf(spans: readonly Span[]): number {
  return spans.reduce((sum, span) => sum + (typeof span === 'string' ? span : span[1]).length, 0);
}

/** `text` after `head`, wrapped and indented to where it starts. A word is never split, so that it can be copied. */
export function hanging(head: readonly Span[], text: string): Line[] {
  const indent = widthOf(head);
  const rows: string[] = [];
  for (const word of text.split(' ')) {
    const last = rows.at(-1);
    if (last !== undefined && indent + last.length + 1 + word.length <= WIDTH)
      rows[rows.length - 1] = `${last} ${word}`;
    else rows.push(word);
  }
  return rows.map((row, index) => [...(index === 0 ? head : [' '.repeat(indent)]), row]);
}

export function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}
