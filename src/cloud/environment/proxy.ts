import ipaddr from 'ipaddr.js';
import { UserError } from '../../base/errors.ts';
import type { Environment } from './environment.ts';

/** The proxy for a URL, by Go's reading of the proxy variables, which manifests were written for. */
export function proxyChooser(environment: Environment): (target: URL) => URL | undefined {
  const valueOf = (name: string): string | undefined =>
    environment.variable(name) ?? environment.variable(name.toLowerCase());
  const secure = parseProxy('HTTPS_PROXY', valueOf('HTTPS_PROXY'));
  const plain = parseProxy('HTTP_PROXY', valueOf('HTTP_PROXY'));
  const exceptions = ['localhost', '127.0.0.0/8', '::1', ...(valueOf('NO_PROXY') ?? '').split(/[\s,]+/)];

  return (target) => {
    const isSecure = target.protocol === 'https:';
    const host = withoutBrackets(target.hostname);
    const port = target.port || (isSecure ? '443' : '80');
    if (exceptions.some((exception) => covers(exception.toLowerCase(), host, port))) return undefined;
    return isSecure ? secure : plain;
  };
}

function parseProxy(variable: string, value: string | undefined): URL | undefined {
  if (value === undefined) return undefined;
  const url = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
  // The value is left out, since it may hold a password.
  throw new UserError(`${variable} must be an http or https URL, such as http://proxy.example.com:3128.`);
}

function covers(exception: string, host: string, port: string): boolean {
  if (exception === '*') return true;
  if (ipaddr.isValidCIDR(exception)) {
    const range = ipaddr.parseCIDR(exception);
    const address = ipaddr.isValid(host) ? ipaddr.parse(host) : undefined;
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const [, written = exception, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(exception) ?? [];
  const name = withoutBrackets(written).replace(/^\*\./, '.');
  if (!name || onlyPort !== port) return false;
  return name.startsWith('.') ? host.endsWith(name) : host === name || host.endsWith(`.${name}`);
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[|\]$/g, '');
}
