import { BlockList, isIP } from 'node:net';

/** Hosts and `host:port` pairs to refuse although they are loopback. The guard's own tests aim at these. */
export const ALSO_FORBIDDEN = 'OUTRIGGER_TEST_ALSO_FORBIDDEN';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8, 'ipv4');
LOOPBACK.addAddress('::1', 'ipv6');

function isLoopback(host: string) {
  const family = isIP(host);
  // Any other name, even one under .localhost, may be sent to a name server.
  if (family === 0) return host.toLowerCase() === 'localhost';
  return LOOPBACK.check(host, family === 4 ? 'ipv4' : 'ipv6');
}

function isAlsoForbidden(target: string) {
  return process.env[ALSO_FORBIDDEN]?.split(',').includes(target) ?? false;
}

export function mayConnect(host: string, port?: number | string) {
  return isLoopback(host) && !isAlsoForbidden(host) && !isAlsoForbidden(`${host}:${port}`);
}

/** Looking up an IP address sends no DNS query, and `listen('0.0.0.0')` does such a lookup. */
export function mayLookUp(host: string) {
  return isIP(host) !== 0 || mayConnect(host);
}
