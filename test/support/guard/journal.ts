import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';

/** Names the file where every guarded process notes what it was refused. */
export const JOURNAL = 'OUTRIGGER_TEST_JOURNAL';

/** Notes a refusal where the test will find it, even if the caller swallows the error. */
export function refuse(attempt: string) {
  const journal = process.env[JOURNAL];
  if (journal) appendFileSync(journal, `${attempt}\n`);
  return Object.assign(new Error(`the network guard refused ${attempt}`), { code: 'ENETGUARD' });
}

/** The refusals since the last call. */
export function takeRefusals() {
  const journal = process.env[JOURNAL];
  if (!journal) throw new Error('no journal of refusals is open');
  const refusals = readFileSync(journal, 'utf8').split('\n').filter(Boolean);
  if (refusals.length > 0) writeFileSync(journal, '');
  return refusals;
}
