// HAProxy's PROXY protocol: a line of text from classic balancers, and binary from network ones.
import { isIPv6 } from 'node:net';
import ipaddr from 'ipaddr.js';

export interface Endpoints {
  sourceIp: string;
  sourcePort: number;
  balancerIp: string;
  balancerPort: number;
}

const SIGNATURE = Buffer.from('\r\n\r\n\0\r\nQUIT\n', 'latin1');
const VERSION_2_PROXY = 0x21;
const [TCP_OVER_IPV4, TCP_OVER_IPV6] = [0x11, 0x21];
const PREAMBLE_BYTES = 16;
const PORTS_BYTES = 4;

export function proxyHeader(
  version: 1 | 2,
  { sourceIp, sourcePort, balancerIp, balancerPort }: Endpoints,
): Buffer {
  const isSix = isIPv6(sourceIp);
  const addresses = [sourceIp, isSix ? `::ffff:${balancerIp}` : balancerIp];
  if (version === 1) return Buffer.from(`${proxyLine('PROXY', addresses, [sourcePort, balancerPort])}\r\n`);
  const body = [
    ...addresses.flatMap((address) => ipaddr.parse(address).toByteArray()),
    ...[sourcePort, balancerPort].flatMap((port) => [port >> 8, port & 0xff]),
  ];
  return Buffer.from([
    ...SIGNATURE,
    VERSION_2_PROXY,
    isSix ? TCP_OVER_IPV6 : TCP_OVER_IPV4,
    0,
    body.length,
    ...body,
  ]);
}

/** Takes a header of either version off the first bytes of a connection, and spells it as a line. */
export function splitProxyHeader(chunk: Buffer): { line?: string; rest: Buffer } {
  if (!chunk.subarray(0, SIGNATURE.length).equals(SIGNATURE)) {
    const [consumed = '', line] = /^(PROXY [^\r]*)\r\n/.exec(chunk.toString('latin1')) ?? [];
    return { line, rest: chunk.subarray(consumed.length) };
  }
  const end = PREAMBLE_BYTES + chunk.readUInt16BE(PREAMBLE_BYTES - 2);
  const portsAt = end - PORTS_BYTES;
  const middle = (PREAMBLE_BYTES + portsAt) / 2;
  const addresses = [chunk.subarray(PREAMBLE_BYTES, middle), chunk.subarray(middle, portsAt)].map((bytes) =>
    ipaddr.fromByteArray([...bytes]).toString(),
  );
  const ports = [portsAt, portsAt + 2].map((offset) => chunk.readUInt16BE(offset));
  return { line: proxyLine('PROXYv2', addresses, ports), rest: chunk.subarray(end) };
}

function proxyLine(keyword: string, addresses: string[], ports: number[]): string {
  return [
    keyword,
    addresses.some((address) => isIPv6(address)) ? 'TCP6' : 'TCP4',
    ...addresses,
    ...ports,
  ].join(' ');
}
