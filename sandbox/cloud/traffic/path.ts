// Types for tracing a connection without opening it, and the client-to-balancer check that all balancer types
// share.
import ipaddr from 'ipaddr.js';
import type { Transport } from '../cloud.ts';
import { isBehindFirewall, isPublicSubnet } from '../relations.ts';
import type { Instance, State } from '../state.ts';

export interface ConnectionAttempt {
  host: string;
  port: number;
  transport: Transport;
  sourceIp?: string;
}

/** One way that a connection can go. */
export interface Backend {
  instance: Instance;
  port: number;
  balancerIp: string;
  /** Behind a network balancer, the address that the instance takes for the client's. */
  seenIp?: string;
}

export interface Path {
  balancerName: string;
  sourceIp: string;
  certificateId?: string;
  proxyVersion?: 1 | 2;
  /** Connections go to them round-robin. There is at least one. */
  backends: Backend[];
}

/** A connection cannot reach a backend. The message says why. */
export class UnreachableError extends Error {}

export function throwUnreachable(reason: string): never {
  throw new UnreachableError(reason);
}

export interface Frontend {
  name: string;
  /** Whether the address that the client dials is a private one. */
  isPrivate: boolean;
  privateIp: string;
  vpcId?: string;
  subnetIds: string[];
}

/** From a range kept for documentation. */
const INTERNET_CLIENT = '203.0.113.10';
const PRIVATE_RANGES = ['private', 'carrierGradeNat', 'uniqueLocal'];

/** Checks that the client has a route to the balancer, and gives the client's address. */
export function checkClientRoute(
  state: State,
  { host, sourceIp: given }: ConnectionAttempt,
  frontend: Frontend,
): string {
  if (!frontend.isPrivate) {
    const subnets = frontend.subnetIds.flatMap((id) => state.subnets.get(id) ?? []);
    const cutOff = subnets.find(
      (subnet) => !isPublicSubnet(state, subnet) && !isBehindFirewall(state, subnet),
    );
    if (cutOff)
      throwUnreachable(
        `The subnet ${cutOff.id} of the balancer ${frontend.name} has no route to an internet gateway.`,
      );
    return given ?? INTERNET_CLIENT;
  }
  const sourceIp = given ?? clientAddressInVpc(state, frontend);
  const isInside = PRIVATE_RANGES.includes(ipaddr.parse(sourceIp).range());
  return isInside ? sourceIp : throwUnreachable(`${host} is internal, and ${sourceIp} is on the internet.`);
}

/** An address in the balancer's VPC that no instance is given. */
function clientAddressInVpc(state: State, { vpcId = '', privateIp }: Frontend): string {
  return state.vpcs.get(vpcId)?.cidr.replace(/\d+\/\d+$/, '3') ?? privateIp;
}
