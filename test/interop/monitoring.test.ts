import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { freePort } from '../../sandbox/processes/ports.ts';
import { createBalancingWorld } from '../e2e/balancers/fixture.ts';
import { apply, CHART, podOf, render, tokenOf } from '../support/chart.ts';
import { launch, needsTools, ROOT, run, systemTool } from '../support/delivery-tools.ts';
import { usePoolCrds } from '../support/pool-crds.ts';
import { eventually, FAST_SWEEPS, scratchDirectory, scratchFile } from '../support/rig.ts';
import { launchPod, manifest, provideCredentials } from './installation.ts';

const ALERTS = join(ROOT, CHART, 'files/alerts.yaml');
const CASES = join(ROOT, 'test/interop/alert-cases.yaml');
const DASHBOARD = join(ROOT, CHART, 'files/dashboard.json');
const SLOWLY = { timeoutMs: 45_000 };

const read = (path: string) => parse(readFileSync(path, 'utf8'));
const alertRules = () => read(ALERTS).groups.flatMap(({ rules }) => rules);

/** The scrape job that the Prometheus operator makes of the ServiceMonitor, for one replica. */
async function scrapeJob(world, objects, port: number) {
  const only = (kind: string) => objects.find((object) => object.kind === kind);
  const { jobLabel, selector, endpoints } = only('ServiceMonitor').spec;
  const [{ port: portName, scheme, path, honorLabels, authorization, tlsConfig }] = endpoints;
  const [service, secret, { template }] = [only('Service'), only('Secret'), only('DaemonSet').spec];

  assert.deepEqual(selector.matchLabels, service.metadata.labels);
  assert.deepEqual(service.spec.selector, template.metadata.labels);
  const { targetPort } = service.spec.ports.find(({ name }) => name === portName);
  assert.ok(template.spec.containers[0].ports.some(({ name }) => name === targetPort));
  assert.deepEqual(authorization.credentials, { name: secret.metadata.name, key: 'token' });

  const token = await tokenOf(world, secret.metadata.annotations['kubernetes.io/service-account.name']);
  return {
    job_name: service.metadata.labels[jobLabel],
    scheme,
    metrics_path: path,
    honor_labels: honorLabels,
    authorization: { credentials: token },
    tls_config: { insecure_skip_verify: tlsConfig.insecureSkipVerify },
    static_configs: [{ targets: [`127.0.0.1:${port}`] }],
  };
}

/** Returns a function that evaluates a query. */
async function startPrometheus(job: object) {
  const address = `127.0.0.1:${await freePort()}`;
  const config = { global: { scrape_interval: '1s' }, rule_files: [ALERTS], scrape_configs: [job] };
  await launch(systemTool('prometheus'), [
    `--config.file=${scratchFile('prometheus.json', JSON.stringify(config))}`,
    `--storage.tsdb.path=${scratchDirectory()}`,
    `--web.listen-address=${address}`,
  ]);
  return async (query: string) => {
    const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`);
    const { data, error } = await response.json();
    assert.equal(error, undefined, query);
    return data.result;
  };
}

/** Produces some of everything that the dashboard shows, including failures. */
async function generateActivity(world) {
  const { faults } = world.cloud;
  await world.kube.create('nodepools', {
    apiVersion: 'outrigger.ccm/v1alpha1',
    kind: 'NodePool',
    metadata: { name: 'workers', namespace: 'kube-system' },
    spec: {
      minSize: 1,
      maxSize: 1,
      template: {
        instanceTypes: ['m5.large'],
        image: { name: 'worker' },
        userData: { secretName: 'missing' },
      },
    },
  });
  faults.throttle('CreateSecurityGroup', { count: 1 });
  await world.initialised((await world.joinNode()).name);
  await world.serve();
  world.balancerOf().listeners.pop();
  await eventually(() => assert.equal(world.balancerOf().listeners.length, 1));
  faults.deny('CreateLoadBalancer');
  await world.createService({ name: 'denied' });
}

describe('monitoring', function () {
  this.timeout(180_000);
  needsTools('helm');

  it('has alerts that fire when they should, and not before', async () => {
    await run(systemTool('promtool'), ['test', 'rules', CASES]);
    const tested = read(CASES).tests.flatMap((test) =>
      test.alert_rule_test.map(({ alertname }) => alertname),
    );
    assert.deepEqual(new Set(tested), new Set(alertRules().map(({ alert }) => alert)));
  });

  it('gets data from a real Prometheus for every dashboard query, and for every series that an alert reads', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const [installed] = await Promise.all([
      render({ cloudProvider: 'aws', nodePools: { enabled: true } }),
      usePoolCrds(world.kube),
    ]);
    const objects = [...installed, ...manifest('monitoring')];
    await apply(
      world,
      objects.filter(({ apiVersion }) => !apiVersion.startsWith('monitoring.')),
    );
    const env = await provideCredentials(world);
    const controller = await launchPod(world, podOf(objects, 'controller'), env, [FAST_SWEEPS]);
    const query = await startPrometheus(await scrapeJob(world, objects, controller.port));
    await eventually(async () => (await query('leader_election_master_status == 1')).length === 1, SLOWLY);
    await generateActivity(world);

    const targets = read(DASHBOARD).panels.flatMap(({ targets = [] }) => targets);
    const selectors = alertRules().flatMap(({ expr }) => expr.match(/\w+\{.*?\}/g));
    const checks = [...targets, ...selectors.map((expr) => ({ expr }))];
    await eventually(async () => {
      const unanswered = [];
      for (const { expr, legendFormat = '' } of checks) {
        const series = await query(expr.replaceAll('$__rate_interval', '5m'));
        const labels = legendFormat.match(/(?<=\{\{)\w+/g) ?? [];
        const isShown = ({ metric, value }) => value[1] !== 'NaN' && labels.every((label) => label in metric);
        if (!series.some(isShown)) unanswered.push(expr);
      }
      assert.deepEqual(unanswered, []);
    }, SLOWLY);
  });
});
