import assert from 'node:assert/strict';
import { freePort } from '../../sandbox/processes/ports.ts';
import { createBalancingWorld } from '../e2e/balancers/fixture.ts';
import { eachCloud } from '../support/rig.ts';
import { visit } from '../unit/cli/https.ts';

const LOUDEST = '-v=10';
const ROLE = 'arn:aws:iam::123456789012:role/outrigger';
const VISITOR_TOKEN = 'a-token-that-a-visitor-shows';

describe('at the highest verbosity', () => {
  eachCloud((dialect) => {
    it('no secret shows in logs, reports, events, conditions, metrics or tags', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, kube, controlPlane } = world;
      const config = dialect === 'aws' ? `[Global]\nRoleARN = ${cloud.keys.addRole({ arn: ROLE }).arn}` : '';
      const port = await freePort();
      const serving = [
        '--bind-address=127.0.0.1',
        `--secure-port=${port}`,
        ...['authentication', 'authorization'].map(
          (kind) => `--${kind}-kubeconfig=${controlPlane.kubeconfig}`,
        ),
      ];
      const controller = await world.startSweeping({ config, args: [LOUDEST, ...serving] });
      const sessions = () => cloud.calls.map(({ accessKeyId = '' }) => cloud.keys.find(accessKeyId) ?? {});

      cloud.faults.throttle('CreateSecurityGroup', { count: 1 });
      cloud.faults.fail('CreateLoadBalancer', 'InternalError', { count: 1 });
      cloud.faults.loseReply('ConfigureHealthCheck', { count: 1 });
      await world.serve();

      // AWS answers a bad signature by quoting the request that it expected.
      const { sessionToken = '' } = sessions().at(-1);
      const message = `The Canonical String should have been 'POST / x-amz-security-token:${sessionToken}'`;
      const mend = cloud.faults.fail('CreateSecurityGroup', 'SignatureDoesNotMatch', {
        status: 403,
        message,
      });
      await world.refused('CredentialsRefused', { name: 'refused' });
      const metrics = await visit(port, '/metrics', { token: controlPlane.access.token });
      const stranger = await visit(port, '/metrics', { token: VISITOR_TOKEN });
      const health = await visit(port, '/readyz?verbose');
      assert.deepEqual([metrics.status, stranger.status], [200, 401]);
      await controller.stop();
      mend();

      const reports = await Promise.all(
        ['plan', 'doctor'].map((command) => world.run({ command, config, args: [LOUDEST] })),
      );
      for (const { stdout } of reports) assert.notEqual(stdout, '');
      const outputs = {
        log: controller.output,
        reports: reports.map(({ output }) => output).join('\n'),
        served: [metrics, stranger, health].map(({ body }) => body).join('\n'),
        objects: JSON.stringify(
          await Promise.all(['events', 'services', 'nodes'].map((kind) => kube.list(kind))),
        ),
        writes: JSON.stringify(cloud.writes().map(({ params }) => params)),
      };
      assert.match(outputs.log, /"level":"trace"/);
      const secrets = new Set([
        controlPlane.access.token,
        VISITOR_TOKEN,
        ...sessions().flatMap(({ secretAccessKey, sessionToken }) =>
          [secretAccessKey ?? [], sessionToken ?? []].flat(),
        ),
      ]);
      assert.ok(secrets.has(cloud.credentials.secretAccessKey));
      for (const [where, text] of Object.entries(outputs)) {
        for (const secret of secrets) {
          const forms = [secret, encodeURIComponent(secret), Buffer.from(secret).toString('base64')];
          assert.ok(!forms.some((form) => text.includes(form)), `a secret is in the ${where}`);
        }
        assert.doesNotMatch(text, /Signature=[\da-f]{64}/, where);
      }
    });
  });
});
