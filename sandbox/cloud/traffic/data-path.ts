import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect as connectTls, TLSSocket } from 'node:tls';
import type { Account } from '../account.ts';
import type { ClientOptions, DataPath, Page, TargetHealth, Transport } from '../cloud.ts';
import type { Loopback } from '../wire/loopback.ts';
import { secureContextFor } from './certificates.ts';
import { classicPath } from './classic-path.ts';
import { networkPath } from './network-path.ts';
import { nodePortServer, PROXY_ECHO, SEEN_IP_ECHO } from './node-ports.ts';
import { type ConnectionAttempt, UnreachableError, throwUnreachable, type Path } from './path.ts';
import { proxyHeader } from './proxy-protocol.ts';
import { splice } from './splice.ts';
import { TargetProbe } from './target-probe.ts';

/** Each connection is two real ones on loopback: from client to balancer, and from there to an instance. */
export async function startDataPath(account: Account, loopback: Loopback): Promise<DataPath> {
  const dial = await loopback.dialer();
  const serveNodePort = nodePortServer();

  async function connect(host: string, port: number, options: ClientOptions = {}): Promise<Socket> {
    const path = findPath(account, { host, port, transport: 'tcp', sourceIp: options.sourceIp });
    const { balancerName, backends, certificateId, proxyVersion, sourceIp } = path;
    const turn = account.next(`turn of ${balancerName}:${port}`) - 1;
    const backend =
      backends[turn % backends.length] ?? throwUnreachable(`The balancer ${balancerName} has no backends.`);
    const certificate =
      certificateId && (account.state.certificates.get(certificateId)?.name ?? certificateId);
    const secureContext = certificate ? await secureContextFor(certificate) : undefined;

    const [[client, front], [back, node]] = await Promise.all([dial(), dial()]);
    serveNodePort(node, {
      page: () => account.nodePorts(backend.instance, backend.port),
      seenIp: backend.seenIp,
    });
    const endpoints = {
      sourceIp,
      sourcePort: client.localPort ?? 0,
      balancerIp: backend.balancerIp,
      balancerPort: port,
    };
    if (proxyVersion) back.write(proxyHeader(proxyVersion, endpoints));
    splice(secureContext ? new TLSSocket(front, { isServer: true, secureContext }) : front, back);
    return client;
  }

  function obstacle(
    host: string,
    port: number,
    sourceIp?: string,
    transport: Transport = 'tcp',
  ): string | undefined {
    try {
      findPath(account, { host, port, transport, sourceIp });
      return undefined;
    } catch (error) {
      if (error instanceof UnreachableError) return error.message;
      throw error;
    }
  }

  return {
    connect,
    fetch: async (host, port, options) => fetchOver(await connect(host, port, options), host, options?.tls),
    obstacle,
    hasPath: (...attempt) => obstacle(...attempt) === undefined,
    targetHealth: (groupName) => targetHealth(account, groupName),
    serveNodePorts: (pages) => void (account.nodePorts = pages),
  };
}

function findPath(account: Account, given: ConnectionAttempt): Path {
  const attempt = { ...given, host: given.host.toLowerCase() };
  return (
    classicPath(account, attempt) ??
    networkPath(account, attempt) ??
    throwUnreachable(`No balancer has the address ${given.host}.`)
  );
}

function targetHealth(account: Account, groupName: string): Record<string, TargetHealth> {
  const group = account.state.targetGroups.get(groupName);
  if (!group) throw new Error(`The emulated cloud has no target group ${groupName}.`);
  const probe = new TargetProbe(account, account.state, group);
  return Object.fromEntries(group.targets.map((target) => [target.id, probe.health(target)]));
}

async function fetchOver(socket: Socket, host: string, tls = false): Promise<Page> {
  // The certificates are self-signed, and the caller is told which one was presented.
  const secure = tls ? connectTls({ socket, rejectUnauthorized: false }) : undefined;
  try {
    if (secure) await once(secure, 'secureConnect');
    const certificate = secure?.getPeerCertificate().subject.CN?.toString();
    const request = get({ createConnection: () => secure ?? socket, headers: { host, connection: 'close' } });
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    const [proxyLine, seenIp] = [PROXY_ECHO, SEEN_IP_ECHO].map((name) => response.headers[name]?.toString());
    return {
      status: response.statusCode ?? 0,
      body: await text(response),
      ...(certificate && { certificate }),
      ...(proxyLine && { proxyHeader: proxyLine }),
      ...(seenIp && { seenIp }),
    };
  } finally {
    (secure ?? socket).destroy();
  }
}
