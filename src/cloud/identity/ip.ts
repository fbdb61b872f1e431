import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

/** One spelling for each IP, so that they compare as text. Undefined for anything that is no IP. */
export function canonicalIp(text: string): string | undefined {
  return isIP(text) === 0 ? undefined : ipaddr.process(text).toString();
}
