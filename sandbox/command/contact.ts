// Both ends of the commands for a running sandbox: it listens on loopback, and leaves the
// port and a token in its private directory for the command to find.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { lstat, readdir, readFile, writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import type { SandboxRequest } from './options.ts';

export const SESSION_PREFIX = 'outrigger-sandbox';

const CONTACT_FILE = 'contact.json';
const TIMEOUT_MS = 20_000;

/** How the controller runs, for the commands that are to see what it sees. */
export interface ToolSettings {
  flags: string[];
  variables: Record<string, string>;
}

interface Contact extends ToolSettings {
  port: number;
  token: string;
}

export async function serveRequests(
  handle: (request: SandboxRequest) => Promise<string> | string,
  settings: ToolSettings,
  directory: string,
): Promise<Server> {
  const token = randomUUID();
  async function answer(request: IncomingMessage): Promise<[status: number, text: string]> {
    if (request.headers.authorization !== `Bearer ${token}`) return [403, 'this is not your sandbox'];
    try {
      return [200, await handle((await json(request)) as SandboxRequest)];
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
  const contact: Contact = { ...settings, port: (server.address() as AddressInfo).port, token };
  await writeFile(join(directory, CONTACT_FILE), JSON.stringify(contact), { mode: 0o600 });
  return server;
}

export async function sendRequest(request: SandboxRequest): Promise<string> {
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
export async function findSandbox(): Promise<Contact> {
  const chosen = process.env.KUBECONFIG && (await readContact(dirname(process.env.KUBECONFIG)));
  if (chosen) return chosen;

  const directories = (await readdir(tmpdir())).filter((name) => name.startsWith(SESSION_PREFIX));
  const endpoints = await Promise.all(directories.map((name) => readContact(join(tmpdir(), name))));
  const [only, another] = endpoints.filter((endpoint) => endpoint !== undefined);
  if (!only) throw new Error('no sandbox is running. Start one with "npm run sandbox".');
  if (another) throw new Error('several sandboxes are running. Export the KUBECONFIG of the one you mean.');
  return only;
}

async function readContact(directory: string): Promise<Contact | undefined> {
  try {
    const path = join(directory, CONTACT_FILE);
    // It decides how a command is run, so it must not be something that another user has left in a shared /tmp.
    if ((await lstat(directory)).uid !== process.getuid?.()) return undefined;
    const contact = JSON.parse(await readFile(path, 'utf8')) as Contact;
    return Number.isInteger(contact.port) ? contact : undefined;
  } catch {
    // Not a sandbox's directory, or another user's.
    return undefined;
  }
}
