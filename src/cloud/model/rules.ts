import type { Rule } from './resources.ts';

export const ALL_PROTOCOLS = '-1';

/** A rule's identity. As in the cloud, its description is no part of it. */
export function ruleKey({ protocol, fromPort, toPort, source }: Rule): string {
  return `${protocol} ${fromPort} ${toPort} ${source}`;
}

export function describeRule({ protocol, fromPort, toPort, source }: Rule): string {
  if (protocol === ALL_PROTOCOLS) return `all traffic from ${source}`;
  const separator = protocol.startsWith('icmp') ? '/' : '-';
  return `${protocol} ${fromPort === toPort ? fromPort : `${fromPort}${separator}${toPort}`} from ${source}`;
}

export function isFromCidr(rule: Rule): boolean {
  return rule.source.includes('/');
}

export function admitsPort(rule: Rule, protocol: string, port: number): boolean {
  return (
    rule.protocol === ALL_PROTOCOLS ||
    (rule.protocol === protocol && rule.fromPort <= port && port <= rule.toPort)
  );
}
