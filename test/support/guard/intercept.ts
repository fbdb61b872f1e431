import dgram from 'node:dgram';
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import { isExempt } from './exemption.ts';
import { refuse } from './journal.ts';
import { mayConnect, mayLookUp } from './policy.ts';

/** Makes this process refuse all but loopback. HTTP, TLS and fetch() all pass through these calls. */
export function interceptNetwork() {
  guard(net.Socket.prototype, 'connect', forbiddenConnection, (error, socket) => {
    // Like a real attempt, it holds writes back until the failure arrives.
    socket.connecting = true;
    setImmediate(() => socket.destroy(error));
    return socket;
  });
  for (const method of ['send', 'connect'])
    guard(dgram.Socket.prototype, method, forbiddenDatagram, callBack);
  guardNames(dns, callBack);
  guardNames(dns.promises, (error) => Promise.reject(error));
  syncBuiltinESMExports();
}

function guardNames(api, fail) {
  guard(api, 'lookup', ([host]) => host && !mayLookUp(host) && `a lookup of ${host}`, fail);
  // These go to a name server whatever the name.
  for (const owner of [api, api.Resolver.prototype]) {
    for (const method of Object.getOwnPropertyNames(owner)) {
      if (!/^(resolve|reverse|lookupService)/.test(method)) continue;
      guard(owner, method, ([name]) => `a DNS query for ${name}`, fail);
    }
  }
}

/** Replaces a method by one that fails, in the method's own manner, when `forbidden` describes the call. */
function guard(owner, method, forbidden, fail) {
  const original = owner[method];
  function guarded(...args) {
    const attempt = !isExempt() && forbidden(args);
    return attempt ? fail(refuse(attempt), this, args) : original.apply(this, args);
  }
  // util.promisify() reads its hints from the function's own properties.
  owner[method] = Object.defineProperties(guarded, Object.getOwnPropertyDescriptors(original));
}

function callBack(error, _receiver, args) {
  const callback = args.at(-1);
  if (typeof callback !== 'function') throw error;
  process.nextTick(callback, error);
}

function forbiddenConnection(args) {
  // net.connect() hands its arguments over in one array.
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const { host, port, path } = typeof first === 'object' ? first : positionalTarget(first, second);
  if (path || mayConnect(host || 'localhost', port)) return undefined;
  return `a connection to ${host || 'localhost'}:${port}`;
}

function positionalTarget(portOrPath, host) {
  if (Number.isNaN(Number(portOrPath))) return { path: portOrPath };
  return { port: portOrPath, host: typeof host === 'string' ? host : undefined };
}

/** In every form of send() and connect(), an address is the string that follows the port. */
function forbiddenDatagram(args) {
  const at = args.findLastIndex((argument, index) => index > 0 && typeof argument === 'string');
  if (at < 0 || mayConnect(args[at], args[at - 1])) return undefined;
  return `a datagram to ${args[at]}:${args[at - 1]}`;
}
