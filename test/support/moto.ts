// moto, a third-party AWS emulator, used to cross-check our own.
import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import PQueue from 'p-queue';
import { freePort } from '../../sandbox/processes/ports.ts';
import { Program } from '../../sandbox/processes/program.ts';
import { foreignEnvironment } from './environment.ts';
import { afterTest, onFailure } from './teardown.ts';
import { condaTools, INSTALL_TIMEOUT_MS } from './tools.ts';

const PROGRAM = 'moto_server';
const CALLS_ON_FAILURE = 30;

export interface MotoCall {
  action: string;
  params: Record<string, string>;
  write: boolean;
  status?: number;
  errorCode?: string;
}

export type Moto = Awaited<ReturnType<typeof startMoto>>;

let server: Promise<string> | undefined;

/** Call it in a `describe`, so that no test has to allow time for the install and the start. */
export function needsMoto() {
  before('install and start moto', function () {
    this.timeout(INSTALL_TIMEOUT_MS);
    return sharedServer();
  });
}

/**
 * An empty account, for one test at a time. moto is not thread-safe, so `url` leads to a proxy that
 * lets one request through at a time, and logs it.
 */
export async function startMoto() {
  const upstream = await sharedServer();
  await send(`${upstream}/moto-api/reset`, { method: 'POST' });
  const calls: MotoCall[] = [];
  const queue = new PQueue({ concurrency: 1 });

  async function forward(request, response) {
    const body = await buffer(request);
    const { Action: action = request.url, ...params } = Object.fromEntries(new URLSearchParams(String(body)));
    const call: MotoCall = { action, params, write: !/^(Describe|Get)/.test(action) };
    calls.push(call);
    const { method, headers } = request;
    const reply = await queue.add(() => send(upstream + request.url, { method, headers }, body));
    call.status = reply.status;
    if (reply.status >= 400) call.errorCode = /<Code>(.*?)</.exec(String(reply.body))?.[1];
    response.writeHead(reply.status, reply.headers).end(reply.body);
  }

  const proxy = createServer((request, response) =>
    forward(request, response).catch(() => response.destroy()),
  );
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => {
    proxy.close().closeAllConnections();
    // A late request would otherwise change the next test's account.
    return queue.onIdle();
  });
  onFailure(() => `The last calls to moto:\n${calls.slice(-CALLS_ON_FAILURE).map(describeCall).join('\n')}`);
  return {
    url: `http://127.0.0.1:${proxy.address().port}`,
    calls,
    writes: () => calls.filter(({ write }) => write),
  };
}

/** The one moto of this process, as it takes seconds to start. It ends when the process does. */
function sharedServer() {
  return (server ??= startServer());
}

async function startServer() {
  const bin = await condaTools({ name: 'moto-5.1.22', packages: ['moto=5.1.22'], programs: [PROGRAM] });
  const port = await freePort();
  const env = await foreignEnvironment({ MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' });
  const moto = new Program(join(bin, PROGRAM), ['--host=127.0.0.1', `--port=${port}`], { name: 'moto', env });
  moto.unref();
  const url = `http://127.0.0.1:${port}`;
  await moto.until(
    'start',
    async () => (await send(`${url}/moto-api/reset`, { method: 'POST' })).status === 200,
  );
  return url;
}

async function send(url: string, options, body?: Buffer) {
  const [response] = await once(httpRequest(url, { ...options, agent: false }).end(body), 'response');
  return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
}

function describeCall({ action, status, errorCode }: MotoCall) {
  return [action, status, errorCode].filter(Boolean).join(' ');
}
