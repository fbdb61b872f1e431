const cleanups: (() => unknown)[] = [];
const witnesses: (() => string)[] = [];

/** Runs after the current test, whatever its outcome. The last registered runs first. */
export function afterTest(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

/** Adds some text, such as the end of a log, to the report if the current test fails. */
export function onFailure(witness: () => string) {
  witnesses.push(witness);
}

export function takeTestimony() {
  return witnesses.splice(0).map((witness) => witness());
}

/** Runs every cleanup, and gives the errors of those that failed. */
export async function runCleanups() {
  const errors: Error[] = [];
  for (const cleanup of cleanups.splice(0).reverse()) {
    try {
      await cleanup();
    } catch (error) {
      errors.push(error as Error);
    }
  }
  return errors;
}
