import assert from 'node:assert/strict';
import fc from 'fast-check';
import { UserError } from '../../../src/base/errors.ts';

/** Checks a property on the same inputs every run. */
export function forAll<T>(inputs: fc.Arbitrary<T>, check: (input: T) => void, numRuns = 500) {
  fc.assert(
    fc.property(inputs, (input) => void check(input)),
    { seed: 20_260_101, numRuns },
  );
}

/** Text glued together from pieces that mean something to a parser, and a few that do not. */
export function textOf(pieces: string[], maxLength = 8) {
  const piece = fc.oneof(
    { arbitrary: fc.constantFrom(...pieces, '__proto__', 'constructor'), weight: 9 },
    { arbitrary: fc.string({ unit: 'binary', maxLength: 2 }), weight: 1 },
  );
  return fc.array(piece, { maxLength, size: 'max' }).map((parts) => parts.join(''));
}

/** What `read` gives, or undefined if it refuses with a UserError. Any other failure is thrown. */
export function valueOrRefusal<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    assert.match(error.message, /\w+ \w+/);
    return undefined;
  }
}

/** For `assert.throws` and `assert.rejects`: a UserError whose message matches. */
export function refusal(message: RegExp) {
  return (error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    assert.match(error.message, message);
    return true;
  };
}
