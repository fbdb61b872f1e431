// Loaded by .mocharc.yaml ahead of every test file.
import { openJournal, isolateEnvironment } from './environment.ts';
import { interceptNetwork } from './guard/intercept.ts';
import { takeRefusals } from './guard/journal.ts';
import { sharedControlPlane } from './shared-control-plane.ts';
import { runCleanups, takeFailureDetails } from './teardown.ts';
import { INSTALL_TIMEOUT_MS } from './tools.ts';

const NEEDS_API_SERVER = /[/]test[/](e2e|interop|soak)[/]/;

openJournal();
interceptNetwork();

export const mochaHooks = {
  beforeAll() {
    isolateEnvironment();
    // The SDK's notice about future Node versions would land in mid-report.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  },

  // Done here, so that no test has to allow time for an install.
  async beforeEach() {
    if (!NEEDS_API_SERVER.test(this.currentTest.file)) return;
    this.timeout(INSTALL_TIMEOUT_MS);
    await sharedControlPlane();
  },

  async afterEach() {
    const failureDetails = takeFailureDetails();
    const problems = [...(await runCleanups()), ...guardErrors()];
    const failure = this.currentTest.err ?? problems.shift();
    if (!failure) return;
    failure.stack += ['', ...problems.map((problem) => problem.stack), ...failureDetails].join('\n\n');
    // Throwing would cancel the rest of the run; this fails the one test.
    if (failure !== this.currentTest.err) this.test.error(failure);
  },

  afterAll() {
    const [error] = guardErrors();
    if (error) throw error;
  },
};

function guardErrors() {
  const refusals = [...new Set(takeRefusals())];
  return refusals.length > 0 ? [new Error(`the network guard refused ${refusals.join(', ')}`)] : [];
}
