import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { Program } from '../../../sandbox/processes/program.ts';
import { eventually } from '../../support/eventually.ts';
import { preloadOption } from '../../support/preloads.ts';
import { childrenOf, survivorsAmong } from '../../support/processes.ts';
import { scratchFile } from '../../support/scratch.ts';
import { afterTest } from '../../support/teardown.ts';

function run(...args) {
  const program = new Program(process.execPath, args);
  afterTest(() => program.kill());
  return program;
}

describe('a program', () => {
  it('includes the last output in the error for an early exit', async () => {
    const program = new Program('sh', ['-c', 'echo port taken >&2; exit 3'], { name: 'server' });
    await assert.rejects(
      program.until('listen', () => false),
      { message: 'server exited with code 3\nport taken' },
    );
  });

  it('reports a command that does not exist', async () => {
    await assert.rejects(
      new Program('/no/such/program', []).until('start', () => false),
      /ENOENT/,
    );
  });

  it('names what it was waiting for when it times out', async () => {
    await assert.rejects(
      run('-e', 'setTimeout(() => {}, 60_000)').until('listen', () => false, 50),
      /did not listen within 0.05 s/,
    );
  });

  for (const signal of ['SIGINT', 'SIGKILL']) {
    it(`is killed, and scratch files are removed, when its parent gets ${signal}`, async () => {
      const modules = new URL('../../../sandbox/processes', import.meta.url);
      const script = `
        import { Program } from '${modules}/program.ts';
        import { createScratch } from '${modules}/scratch.ts';
        new Program('sleep', ['60']);
        console.log(createScratch('outrigger-test').path);`;
      const owner = run('--import=tsx', scratchFile('owner.mts', script));
      await owner.until('start', () => existsSync(owner.output));
      const children = childrenOf(owner.process.pid);
      assert.ok(children.some(({ name }) => name === 'sleep'));

      await owner.stop(signal);
      await eventually(() => assert.deepEqual(survivorsAmong(children), []));
      assert.equal(existsSync(owner.output), false);
    });
  }
});

describe('the clock preload', () => {
  it('moves Date and performance.now(), but not a date that is given', async () => {
    const report = `
      const began = performance.now();
      process.on('message', () => {
        console.log(JSON.stringify([Date.now(), +new Date(), performance.now() - began, +new Date(5)]));
        process.exit();
      });
      process.channel.ref();`;
    const child = new Program(process.execPath, [preloadOption('./clock-preload.ts'), '-e', report], {
      ipc: true,
    });
    const hourMs = 3_600_000;
    const inAnHour = Date.now() + hourMs;
    child.process.send({ advanceMs: hourMs });
    await child.exited;

    const [now, constructed, elapsedMs, given] = JSON.parse(child.output);
    assert.ok(now >= inAnHour && constructed >= inAnHour && elapsedMs >= hourMs, child.output);
    assert.equal(given, 5);
  });
});
