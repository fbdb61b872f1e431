import assert from 'node:assert/strict';
import { UserError } from '../../../src/base/errors.ts';
import { createLogger } from '../../../src/cli/output/logger.ts';
import { hideSecrets } from '../../../src/cli/output/secrets.ts';
import { forAll, textOf } from './property.ts';

function capture(verbosity = 9) {
  const lines = [];
  return { lines, log: createLogger(verbosity, 'json', { write: (line) => lines.push(JSON.parse(line)) }) };
}

describe('createLogger', () => {
  it('takes its level from -v', () => {
    const levels = [0, 1, 2, 3, 4, 10].map((verbosity) => capture(verbosity).log.level);
    assert.deepEqual(levels, ['info', 'info', 'debug', 'debug', 'trace', 'trace']);
  });

  it('writes one safe line of text for an entry, if asked to', () => {
    const lines = [];
    const log = createLogger(0, 'text', { write: (line) => lines.push(line) });
    log.warn({ service: 'shop/web', cause: 'two words', tries: 2, token: 'hunter2' }, 'no\nsubnet \u001b[2J');
    assert.deepEqual(
      lines.map((line) => line.replace(/^\d{4}-\S+Z /, '')),
      ['WARN  no\\u000asubnet \\u001b[2J service=shop/web cause="two words" tries=2 token="[hidden]"\n'],
    );
  });

  it('hides secret fields, and secrets inside messages', () => {
    const { log, lines } = capture();
    const credentials = { accessKeyId: 'id', secretAccessKey: 'hunter2', sessionToken: 'hunter2' };
    log.trace({ token: 'hunter2', credentials }, 'via https://me:hunter2@proxy.example');
    assert.doesNotMatch(JSON.stringify(lines), /hunter2/);
    assert.deepEqual([lines[0].level, lines[0].credentials.accessKeyId], ['trace', 'id']);
  });

  it('logs a summary of an error, without the request attached to it', () => {
    const { log, lines } = capture();
    const cause = Object.assign(new Error('reset'), { code: 'ECONNRESET', request: { key: 'hunter2' } });
    log.error({ err: Object.assign(new UserError('No subnet', 'NoSubnet'), { cause }) }, 'failed');
    assert.deepEqual(lines[0].err, {
      type: 'UserError',
      message: 'No subnet',
      reason: 'NoSubnet',
      cause: { type: 'Error', message: 'reset', code: 'ECONNRESET' },
    });
  });

  it('keeps the stack of a bug, and survives an error that is its own cause', () => {
    const { log, lines } = capture();
    const bug = new TypeError('oops');
    bug.cause = bug;
    log.error({ err: bug }, 'failed');
    assert.match(lines[0].err.stack, /logger\.test\.ts/);
  });
});

describe('hideSecrets', () => {
  for (const [text, expected] of [
    ['x-amz-security-token:Ab/c+d==\nhost', 'x-amz-security-token:[hidden]\nhost'],
    ['?X-Amz-Security-Token=Ab%2F&a=b', '?X-Amz-Security-Token=[hidden]&a=b'],
    ['SignedHeaders=host, Signature=0123abcd', 'SignedHeaders=host, Signature=[hidden]'],
    ['Bearer eyJhbGciOiJSUzI1NiJ9.e30.c2ln', 'Bearer [hidden]'],
    ['http://me:pass@proxy:3128/', 'http://[hidden]@proxy:3128/'],
    ['http://me:p@ss@proxy:3128/', 'http://[hidden]@proxy:3128/'],
    ['https://host/a@b', 'https://host/a@b'],
  ]) {
    it(`turns ${JSON.stringify(text)} into ${JSON.stringify(expected)}`, () => {
      assert.equal(hideSecrets(text), expected);
    });
  }

  it('leaves a line of JSON valid', () => {
    const pieces = ['x-amz-security-token:', 'Signature=', 'Bearer ', '://', 'a'.repeat(16), ...'@"\\\n'];
    forAll(textOf(pieces), (msg) => {
      assert.deepEqual(Object.keys(JSON.parse(hideSecrets(JSON.stringify({ msg, to: '@' })))), ['msg', 'to']);
    });
  });
});
