import { HttpRequest } from '@smithy/core/protocols';
import type { ApiService } from '../profiles/profile.ts';
import type { Access } from './access.ts';

const TIMEOUT_MS = 10_000;

/** Reads, so that even a cloud that took the request without a signature would change nothing. */
const UNSIGNED_READS: Readonly<Record<ApiService, { path?: string; query?: Record<string, string> }>> = {
  compute: { query: { Action: 'DescribeRegions' } },
  loadBalancing: { query: { Action: 'DescribeLoadBalancers' } },
  networkLoadBalancing: { query: { Action: 'DescribeLoadBalancers' } },
  oapi: { path: '/ReadRegions' },
};

export interface Answer {
  readonly status: number;
  /** How far this machine's clock is ahead of the endpoint's, where it tells the time. */
  readonly skewMs?: number;
}

/**
 * Sends one request to an endpoint, with the same proxy and TLS settings as real calls. It is unsigned, so it
 * works with any key or clock and does not count toward a lockout. Any response shows that the endpoint is
 * reachable.
 */
export async function reach(access: Access, service: ApiService): Promise<Answer> {
  const { path = '', query = {} } = UNSIGNED_READS[service];
  const { protocol, host, hostname, port, pathname } = new URL(access.endpoint(service).url + path);
  const request = new HttpRequest({
    method: 'GET',
    protocol,
    hostname,
    port: port ? Number(port) : undefined,
    path: pathname,
    query,
    headers: { host },
  });
  const abortSignal = AbortSignal.timeout(TIMEOUT_MS);
  const { response } = await access.transport.handle(request, { abortSignal }).catch((error: unknown) => {
    throw abortSignal.aborted ? new Error(`no answer within ${TIMEOUT_MS / 1000} s`) : error;
  });
  const skewMs = Date.now() - Date.parse(response.headers.date ?? '');
  return { status: response.statusCode, skewMs: Number.isNaN(skewMs) ? undefined : skewMs };
}
