/** Compiles the patterns of filters and policies: `*` is any text, `?` any character, `\` escapes. */
export function wildcard(pattern: string, flags = ''): RegExp {
  const source = pattern.replace(/\\(.)|./gs, (character, escaped: string | undefined) => {
    if (character === '*') return '.*';
    if (character === '?') return '.';
    return (escaped ?? character).replace(/[\\^$.*+?()[\]{}|]/, '\\$&');
  });
  return new RegExp(`^${source}$`, `s${flags}`);
}
