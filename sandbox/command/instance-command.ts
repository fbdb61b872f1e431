// Both ends of `outrigger sandbox instance`: a running sandbox listens on loopback, and leaves the
// port and a token in its private directory for the command to find.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import type { WorkerNodes } from './worker-nodes.ts';
import type { InstanceRequest } from './options.ts';

export const SESSION_PREFIX = 'outrigger-sandbox';

const ENDPOINT_FILE = 'contact.json';
const TIMEOUT_MS = 20_000;

interface ControlEndpoint {
  port: number;
  token: string;
}

export async function serveInstanceCommands(workers: WorkerNodes, directory: string): Promise<Server> {
  const token = randomUUID();
  async function answer(request: IncomingMessage): Promise<[status: number, text: string]> {
    if (request.headers.authorization !== `Bearer ${token}`) return [403, 'this is not your sandbox'];
    try {
      return [200, await workers.handle((await json(request)) as InstanceRequest)];
    } catch (error) {
      return [400, (error as Error).message];
    }
  }
  const server = createServer((request, response) => {
    void answer(request).then(([status, text]) =>
      response.writeHead(status, { connection: 'close' }).end(text),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint: ControlEndpoint = { port: (server.address() as AddressInfo).port, token };
  await writeFile(join(directory, ENDPOINT_FILE), JSON.stringify(endpoint), { mode: 0o600 });
  return server;
}

export async function runInstanceCommand(request: InstanceRequest): Promise<string> {
  const { port, token } = await findSandbox();
  const response = await fetch(`http://127.0.0.1:${port}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify(request),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((cause: unknown) => {
    throw new Error(`the sandbox on port ${port} does not answer. Is it still running?`, { cause });
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

/** The sandbox that KUBECONFIG leads to, or else the only one. */
async function findSandbox(): Promise<ControlEndpoint> {
  const chosen = process.env.KUBECONFIG && (await readEndpoint(dirname(process.env.KUBECONFIG)));
  if (chosen) return chosen;

  const directories = (await readdir(tmpdir())).filter((name) => name.startsWith(SESSION_PREFIX));
  const endpoints = await Promise.all(directories.map((name) => readEndpoint(join(tmpdir(), name))));
  const [only, another] = endpoints.filter((endpoint) => endpoint !== undefined);
  if (!only) throw new Error('no sandbox is running. Start one with "npm run sandbox".');
  if (another) throw new Error('several sandboxes are running. Export the KUBECONFIG of the one you mean.');
  return only;
}

async function readEndpoint(directory: string): Promise<ControlEndpoint | undefined> {
  try {
    const { port, token } = JSON.parse(
      await readFile(join(directory, ENDPOINT_FILE), 'utf8'),
    ) as ControlEndpoint;
    return Number.isInteger(port) ? { port, token } : undefined;
  } catch {
    // Not a sandbox's directory, or another user's.
    return undefined;
  }
}
