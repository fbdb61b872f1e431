export const HIDDEN = '[hidden]';

// No match takes in a quote or a backslash, so a line of JSON stays valid.
const SECRETS = [
  // AWS answers a bad signature by quoting the request, session token included.
  /(x-amz-security-token[:=] ?)[^\s"\\&']+/gi,
  /(Signature=)[\da-f]+/g,
  /(Bearer )[\w.~+/=-]{16,}/g,
  /(:\/\/)[^\s"\\/]+(?=@)/g,
];

/** Redacts secrets in messages from libraries and servers. */
export function hideSecrets(text: string): string {
  return SECRETS.reduce((result, secret) => result.replace(secret, `$1${HIDDEN}`), text);
}
