/** Each check gives what is wrong, or nothing. Anyone who can reach the port may read it. */
export type Checks = Readonly<Record<string, () => string | undefined>>;

export interface Answer {
  readonly status: number;
  readonly body: string;
  readonly contentType?: string;
}

/** Answers in the form of the Kubernetes components, `?verbose` and `?exclude=` included. */
export function healthAnswer(endpoint: string, checks: Checks, query: URLSearchParams): Answer {
  const results = Object.entries(checks).map(([name, check]) => {
    if (query.getAll('exclude').includes(name)) return `[+]${name} excluded: ok`;
    const problem = check();
    return problem === undefined ? `[+]${name} ok` : `[-]${name} failed: ${problem}`;
  });
  const report = (verdict: string): string => [...results, `${endpoint} check ${verdict}`, ''].join('\n');
  if (results.some((line) => line.startsWith('[-]'))) return { status: 500, body: report('failed') };
  return { status: 200, body: query.has('verbose') ? report('passed') : 'ok' };
}
