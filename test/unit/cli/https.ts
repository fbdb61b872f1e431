import { once } from 'node:events';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';

/** One GET on a new connection to a loopback port. `tls` holds further options for it. */
export async function visit(port: number, path: string, { token = undefined, headers = {}, ...tls } = {}) {
  const all = { ...headers, ...(token && { authorization: `Bearer ${token}` }) };
  const request = get({
    host: '127.0.0.1',
    port,
    path,
    headers: all,
    agent: false,
    rejectUnauthorized: false,
    ...tls,
  });
  const [response] = await once(request, 'response');
  const { socket, statusCode: status } = response;
  const seen = { server: socket.getPeerCertificate().subject.CN, cipher: socket.getCipher().standardName };
  return { status, ...seen, body: await text(response) };
}
