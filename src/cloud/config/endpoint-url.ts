export const ENDPOINT_URL_FORM = 'an http or https URL with no user name, password, query or fragment';

/** The URL without a trailing slash, or undefined if it is not of `ENDPOINT_URL_FORM`. */
export function parseEndpointUrl(text: string, defaultScheme = 'https'): string | undefined {
  // Older Outscale settings name only the host.
  const absolute = text.includes('://') ? text : `${defaultScheme}://${text}`;
  if (/\s|^https?:?\/(?!\/)|^https?\/\//i.test(text) || !URL.canParse(absolute)) return undefined;
  const { protocol, username, password, search, hash, origin, pathname } = new URL(absolute);
  if (!['http:', 'https:'].includes(protocol) || username || password || search || hash) return undefined;
  return origin + pathname.replace(/\/+$/, '');
}
