import assert from 'node:assert/strict';
import { readTextFile } from '../../../src/base/text-file.ts';
import { scratchFile } from '../../support/scratch.ts';
import { refusal } from '../cli/property.ts';

const LIMIT = 4 * 2 ** 20;

describe('a file of settings', () => {
  const read = (length) => readTextFile(scratchFile('cloud.conf', '#'.repeat(length)), 'the cloud config');

  it('is read whole up to 4 MiB, and refused past that', async () => {
    assert.equal((await read(LIMIT)).length, LIMIT);
    await assert.rejects(read(LIMIT + 1), refusal(/the cloud config .* is larger than 4 MiB/));
  });
});
