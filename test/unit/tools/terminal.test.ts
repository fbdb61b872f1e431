import assert from 'node:assert/strict';
import { Readable, Writable } from 'node:stream';
import { WriteStream } from 'node:tty';
import fc from 'fast-check';
import { printable, Terminal } from '../../../src/cli/output/terminal.ts';
import { eventually } from '../../support/eventually.ts';
import { afterTest } from '../../support/teardown.ts';

function terminalOn(isTTY: boolean, env = {}) {
  const stream = () =>
    Object.assign(
      new Writable({
        write(chunk, _, done) {
          this.text += chunk;
          done();
        },
      }),
      { isTTY, text: '', getColorDepth: () => WriteStream.prototype.getColorDepth(env) },
    );
  const [out, err] = [stream(), stream()];
  return { terminal: new Terminal(out, err, env), out, err };
}

describe('the terminal', () => {
  for (const [title, isTTY, env, isColoured] of [
    ['colours a terminal', true, { TERM: 'xterm' }, true],
    ['leaves a pipe plain', false, { TERM: 'xterm' }, false],
    ['respects NO_COLOR', true, { TERM: 'xterm', NO_COLOR: '1' }, false],
    ['lets NO_COLOR win over FORCE_COLOR', true, { FORCE_COLOR: '1', NO_COLOR: '1' }, false],
    ['leaves a dumb terminal plain', true, { TERM: 'dumb' }, false],
    ['colours a pipe when forced to', false, { FORCE_COLOR: '1' }, true],
  ]) {
    it(title, async () => {
      const original = process.env;
      afterTest(() => void (process.env = original));
      process.env = env;
      const { terminal, out } = terminalOn(isTTY, env);
      await terminal.print([[['red', 'a\u001b'], 'b\r']]);
      assert.equal(out.text, isColoured ? '\u001b[31ma\\u001b\u001b[39mb\\u000d\n' : 'a\\u001bb\\u000d\n');
    });
  }

  it('prints no control character, and JSON that still says the same', () =>
    fc.assert(
      fc.asyncProperty(fc.string({ unit: 'binary' }), async (text) => {
        const { terminal, out } = terminalOn(true);
        await terminal.printJson(new Map([[text, text]]));
        assert.doesNotMatch(printable(text) + out.text.replaceAll('\n', ''), /[\p{C}\u2028\u2029]/u);
        assert.deepEqual(Object.entries(JSON.parse(out.text)), [[text, text]]);
      }),
    ));

  it('hides a password in a URL', () =>
    assert.equal(printable('http://me:pw@proxy'), 'http://[hidden]@proxy'));

  it('shows progress beside the report, and wipes it before printing', async () => {
    const { terminal, out, err } = terminalOn(true);
    terminal.progress('Reading\u0007');
    await eventually(() => assert.match(err.text, /Reading\\u0007 \(\d+ s\)$/));
    await terminal.print([['done']]);
    assert.ok(err.text.endsWith('\r\u001b[K'));
    assert.equal(out.text, 'done\n');
  });

  it('accepts only yes as confirmation', async () => {
    const answer = (text) => terminalOn(false).terminal.confirm('Sure?', Readable.from(text));
    assert.deepEqual(await Promise.all(['yes\n', 'y\n', '\nyes\n', ''].map(answer)), [
      true,
      false,
      false,
      false,
    ]);
  });
});
