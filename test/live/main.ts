// `npm run test:live`. It runs outside mocha, whose network guard allows loopback only.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { findBinaries } from '../../sandbox/control-plane/binaries.ts';
import { startControlPlane } from '../../sandbox/control-plane/control-plane.ts';
import { isInitialised, registerNode } from '../../sandbox/kubelet.ts';
import { Account } from './account.ts';
import { startController } from './controller.ts';
import { probeFacts, type Fact } from './facts.ts';
import { type Kind, runLifeCycle } from './life-cycle.ts';
import { probeOapiFacts } from './oapi-facts.ts';
import { retry } from './retry.ts';
import { readSettings, USAGE } from './settings.ts';

const NODE = 'live';
const READ_LAG_MS = 15_000;

function printPlan({ settings, prefix, namespace, clusterTag, elbv2 }: Account) {
  const { computeUrl, balancingUrl, oapiUrl, vpcId, subnetId, instanceId } = settings;
  const items = [
    `two internal load balancers named ${prefix}-*, one after the other, each with a security group`,
    elbv2 &&
      `one internal network load balancer, with a security group and target groups named k8s-${namespace}-*`,
    oapiUrl && `two more of them through ${oapiUrl}`,
    instanceId &&
      `the tag ${clusterTag} on ${instanceId}, and a rule for each balancer in its security group`,
  ];
  console.log(
    `Through ${computeUrl} and ${balancingUrl}, in ${subnetId} of ${vpcId}, this creates and then deletes:`,
  );
  for (const item of items.filter(Boolean)) console.log(`- ${item}`);
  console.log('The cloud may charge for them.\n');
}

async function checkLifeCycles(account: Account, zone: string, signal: AbortSignal, oapiUrl?: string) {
  const report = (step: string) => console.log(`ok       ${oapiUrl ? 'OAPI: ' : ''}${step}`);
  const { instanceId } = account.settings;
  const controlPlane = await startControlPlane(
    await findBinaries({ env: process.env, onProgress: console.error }),
  );
  const { kube, kubeconfig } = controlPlane;
  await kube.create('namespaces', { metadata: { name: account.namespace } });
  await account.tagInstance(true);
  const controller = await startController(account, zone, kubeconfig, oapiUrl);
  try {
    if (instanceId) {
      await registerNode(kube, { name: NODE, providerID: `aws:///${instanceId}` });
      await retry(
        async () => assert.ok(isInitialised(await kube.node(NODE)), 'The Node is not initialised.'),
        signal,
      );
      report('Node: initialised');
    }
    const kinds: Kind[] = account.elbv2 ? ['classic', 'nlb'] : ['classic'];
    for (const kind of kinds)
      await runLifeCycle(account, kube, kind, signal, (step) => report(`${kind}: ${step}`));
  } catch (error) {
    console.error(`The controller's last lines:\n${controller.tail()}\n`);
    throw error;
  } finally {
    await controller.stop();
    await controlPlane.stop();
  }
}

function showFact({ question, assumed, found, code }: Fact) {
  const verdict = found === assumed ? 'held' : found === 'unknown' ? 'unknown' : 'differs';
  const detail = [code, verdict === 'held' ? undefined : `assumed ${assumed}`].filter(Boolean).join('; ');
  console.log(`${verdict.padEnd(8)} ${question}: ${found}${detail && ` (${detail})`}`);
}

async function cleanUp(account: Account) {
  const problems: string[] = [];
  await account
    .tagInstance(false)
    .catch((error) => problems.push(`the tag ${account.clusterTag}: ${error.message}`));
  // Reads lag, so what an interrupted run has just made may not show at once.
  if (process.exitCode) await sleep(READ_LAG_MS);
  await retry(async () => {
    const leftovers = await account.leftovers();
    const refused: string[] = [];
    for (const { title, remove } of leftovers)
      await remove().catch((error) => refused.push(`${title}: ${error.message}`));
    if (leftovers.length > 0)
      throw new Error(refused.join('\n') || leftovers.map(({ title }) => title).join('\n'));
  }).catch((error) => problems.push(error.message));
  if (problems.length > 0)
    throw new Error(`Delete by hand what is left of ${account.prefix}:\n${problems.join('\n')}`);
  console.log('\nNothing is left.');
}

async function main() {
  let account: Account;
  try {
    account = new Account(readSettings(process.argv.slice(2), process.env));
  } catch (error) {
    throw new Error(`${error.message}\n\n${USAGE}`, { cause: error });
  }
  printPlan(account);
  if (!account.settings.isConfirmed) throw new Error('Nothing was done. Add --yes to go ahead.');
  const { AvailabilityZone: zone } = await account.subnet();

  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'])
    process.on(name, () => interrupt.abort(new Error('Interrupted. Cleaning up, which can take minutes.')));
  const { signal } = interrupt;
  const { oapiUrl } = account.settings;
  await checkLifeCycles(account, zone, signal).catch(fail);
  // What a failed life cycle has left would fail the next one too, under the same names.
  if (oapiUrl && !process.exitCode) await checkLifeCycles(account, zone, signal, oapiUrl).catch(fail);
  // The facts help most when a life cycle has failed.
  if (!signal.aborted) await probeFacts(account, signal, showFact).catch(fail);
  if (oapiUrl && !signal.aborted) await probeOapiFacts(account, signal, showFact).catch(fail);
  await cleanUp(account);
}

function fail(error: Error) {
  console.error(error.message);
  process.exitCode = 1;
}

await main().catch(fail);
