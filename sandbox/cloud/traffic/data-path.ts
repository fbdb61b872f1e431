import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect as connectTls, TLSSocket } from 'node:tls';
import type { Account } from '../account.ts';
import { sendsProxyHeader } from '../balancing/policies.ts';
import type { ClientOptions, DataPath, Page } from '../cloud.ts';
import type { Loopback } from '../wire/loopback.ts';
import { secureContextFor } from './certificates.ts';
import { nodePortServer, PROXY_ECHO } from './node-ports.ts';
import { findPath, type Path } from './path.ts';
import { splice } from './splice.ts';

/** Each connection is two real ones on loopback: from client to balancer, and from there to an instance. */
export async function startDataPath(account: Account, loopback: Loopback): Promise<DataPath> {
  const dial = await loopback.dialer();
  const serveNodePort = nodePortServer();

  async function connect(host: string, port: number, { sourceIp }: ClientOptions = {}): Promise<Socket> {
    const path = findPath(account, host, port, sourceIp);
    if (typeof path === 'string') throw new Error(path);
    const { balancer, healthy } = path;
    // Read before any waiting, so that the connection has the settings with which the path was open.
    const { instancePort, certificateId, protocol } = path.listener;
    const isProxied = !protocol.startsWith('HTTP') && sendsProxyHeader(balancer, instancePort);
    const instance = healthy[(account.next(`turn of ${balancer.name}:${port}`) - 1) % healthy.length];
    const certificate =
      certificateId && (account.state.certificates.get(certificateId)?.name ?? certificateId);
    const secureContext = certificate ? await secureContextFor(certificate) : undefined;

    const [[client, front], [back, node]] = await Promise.all([dial(), dial()]);
    serveNodePort(node, () => instance && account.nodePorts(instance, instancePort));
    if (isProxied) back.write(proxyLine(path, client));
    splice(secureContext ? new TLSSocket(front, { isServer: true, secureContext }) : front, back);
    return client;
  }

  function obstacle(host: string, port: number, sourceIp?: string): string | undefined {
    const path = findPath(account, host, port, sourceIp);
    return typeof path === 'string' ? path : undefined;
  }

  return {
    connect,
    fetch: async (host, port, options) => fetchOver(await connect(host, port, options), host, options?.tls),
    obstacle,
    hasPath: (host, port, sourceIp) => obstacle(host, port, sourceIp) === undefined,
    serveNodePorts: (pages) => void (account.nodePorts = pages),
  };
}

function proxyLine({ sourceIp, balancer, listener }: Path, { localPort = 0 }: Socket): string {
  const [family, destination] = sourceIp.includes(':')
    ? ['TCP6', `::ffff:${balancer.privateIp}`]
    : ['TCP4', balancer.privateIp];
  return `PROXY ${family} ${sourceIp} ${destination} ${localPort} ${listener.port}\r\n`;
}

async function fetchOver(socket: Socket, host: string, tls = false): Promise<Page> {
  // The certificates are self-signed, and the caller is told which one was presented.
  const secure = tls ? connectTls({ socket, rejectUnauthorized: false }) : undefined;
  try {
    if (secure) await once(secure, 'secureConnect');
    const certificate = secure?.getPeerCertificate().subject.CN?.toString();
    const request = get({ createConnection: () => secure ?? socket, headers: { host, connection: 'close' } });
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    const proxyHeader = response.headers[PROXY_ECHO]?.toString();
    return {
      status: response.statusCode ?? 0,
      body: await text(response),
      ...(certificate && { certificate }),
      ...(proxyHeader && { proxyHeader }),
    };
  } finally {
    (secure ?? socket).destroy();
  }
}
