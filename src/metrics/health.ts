/** Each check returns its problem, or undefined. Anyone who can reach the port may read it. */
export type Checks = Readonly<Record<string, () => string | undefined>>;

export interface HttpResponse {
  readonly status: number;
  readonly body: string;
  readonly contentType?: string;
}

/** Answers in the form of the Kubernetes components, `?verbose` and `?exclude=` included. */
export function healthResponse(endpoint: string, checks: Checks, query: URLSearchParams): HttpResponse {
  const results = Object.entries(checks).map(([name, check]) => {
    if (query.getAll('exclude').includes(name)) return `[+]${name} excluded: ok`;
    const problem = check();
    return problem === undefined ? `[+]${name} ok` : `[-]${name} failed: ${problem}`;
  });
  const report = (verdict: string): string => [...results, `${endpoint} check ${verdict}`, ''].join('\n');
  if (results.some((line) => line.startsWith('[-]'))) return { status: 500, body: report('failed') };
  return { status: 200, body: query.has('verbose') ? report('passed') : 'ok' };
}
