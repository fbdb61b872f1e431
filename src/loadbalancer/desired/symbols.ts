/** Stands for the ID of something that an earlier step creates under this name. */
export function symbolFor(name: string): string {
  return `<${name}>`;
}
