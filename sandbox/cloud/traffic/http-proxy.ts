import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import { type Duplex, pipeline } from 'node:stream';
import type { DataPath } from '../cloud.ts';
import { splice } from './splice.ts';

/** An HTTP proxy to the emulated balancers, whose names resolve nowhere. It reaches nothing else. */
export function httpProxyServer(dataPath: DataPath): Server {
  const server = createServer((incoming, response) => {
    relay(dataPath, incoming, response).catch((error: unknown) => answerBadGateway(response, error));
  });
  server.on('connect', ({ url = '' }: IncomingMessage, client: Duplex, head: Buffer) => {
    tunnel(dataPath, url, client, head).catch((error: unknown) => {
      client.end(`HTTP/1.1 502 Bad Gateway\r\nconnection: close\r\n\r\n${reasonOf(error)}`);
    });
  });
  return server;
}

async function relay(dataPath: DataPath, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
  const { method, url = '', headers } = incoming;
  const target = new URL(url, `http://${headers.host ?? ''}`);
  const connection = await open(dataPath, target);
  response.on('close', () => connection.destroy());
  const outgoing = request({
    createConnection: () => connection,
    method,
    path: target.pathname + target.search,
    headers: { ...headers, host: target.host, connection: 'close' },
  });
  outgoing.on('error', (error) => answerBadGateway(response, error));
  outgoing.on('response', (answer) => {
    response.writeHead(answer.statusCode ?? 502, answer.headers);
    pipeline(answer, response, () => connection.destroy());
  });
  incoming.pipe(outgoing);
}

async function tunnel(dataPath: DataPath, authority: string, client: Duplex, head: Buffer): Promise<void> {
  const connection = await open(dataPath, new URL(`http://${authority}`));
  if (client.destroyed) return void connection.destroy();
  client.write('HTTP/1.1 200 Connection Established\r\n\r\n');
  connection.write(head);
  splice(client, connection);
}

function open(dataPath: DataPath, { hostname, port }: URL): Promise<Duplex> {
  return dataPath.connect(hostname, Number(port || 80));
}

function answerBadGateway(response: ServerResponse, error: unknown): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(502, { 'content-type': 'text/plain' }).end(reasonOf(error));
}

function reasonOf(error: unknown): string {
  return `${error instanceof Error ? error.message : String(error)}\n`;
}
