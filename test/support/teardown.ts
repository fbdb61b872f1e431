const cleanups: (() => unknown)[] = [];
const failureReporters: (() => string)[] = [];

/** Runs after the current test, whatever its outcome. The last registered runs first. */
export function afterTest(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

/** Adds some text, such as the end of a log, to the report if the current test fails. */
export function onFailure(report: () => string) {
  failureReporters.push(report);
}

export function takeFailureDetails() {
  return failureReporters.splice(0).map((report) => report());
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
