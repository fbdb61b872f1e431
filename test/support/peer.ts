/// <reference types="mocha" />
// The Go peer: the AWS provider inside kube-controller-manager 1.25, from which both cloud-provider-aws
// and cloud-provider-osc descend. It has no node initialisation, so give its Nodes `tainted: false`.
import { join } from 'node:path';
import { type CloudAddress, serviceOverride } from '../../sandbox/cloud-access.ts';
import { Program } from '../../sandbox/processes/program.ts';
import { foreignEnvironment, NOWHERE } from './environment.ts';
import { scratchFile } from './scratch.ts';
import { afterTest, onFailure } from './teardown.ts';
import { condaTools, INSTALL_TIMEOUT_MS } from './tools.ts';

const PROGRAM = 'kube-controller-manager';
const WAIT_MS = 30_000;
const LINES_ON_FAILURE = 30;

type Subnet = { id: string; zone: string };

/** What the peer runs against. A `World` satisfies this interface. */
export interface PeerTarget {
  controlPlane: { kubeconfig: string };
  cloud: CloudAddress;
  cluster: {
    clusterId: string;
    vpc: { id: string };
    subnets: [Subnet, ...Subnet[]];
    clusterTags?: Record<string, string>;
  };
}

export interface PeerOptions {
  /** They follow the usual flags, so they win. */
  args?: string[];
  /** More lines for the `[Global]` section of its cloud config. */
  config?: string;
}

/** Call it in a `describe`, so that no test has to allow time for the install. */
export function needsPeer() {
  before('install the Go peer', function () {
    this.timeout(INSTALL_TIMEOUT_MS);
    return installPeer();
  });
}

export async function installPeer() {
  const environment = {
    name: 'kubernetes-1.25.3',
    packages: ['kubernetes-server=1.25.3'],
    programs: [PROGRAM],
  };
  return join(await condaTools(environment), PROGRAM);
}

/** Launches the peer and waits until it has started. It is killed after the test. */
export async function startPeer(target: PeerTarget, options?: PeerOptions) {
  const peer = await launchPeer(target, options);
  await peer.until('start', () => peer.output.includes('Caches are synced for service'));
  return peer;
}

/** Launches the peer without waiting for it to start, for example when it must first win an election. */
export async function launchPeer(target: PeerTarget, { args = [], config = '' }: PeerOptions = {}) {
  const flags = [
    '--cloud-provider=aws',
    `--cloud-config=${scratchFile('cloud.conf', cloudConfig(target, config))}`,
    `--kubeconfig=${target.controlPlane.kubeconfig}`,
    '--controllers=service,cloud-node-lifecycle,route',
    '--configure-cloud-routes=false',
    '--leader-elect=false',
    '--bind-address=127.0.0.1',
    '--secure-port=0',
    '-v=2',
  ];
  const { accessKeyId, secretAccessKey } = target.cloud.credentials;
  const env = await foreignEnvironment({
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
  });
  const peer = new Program(await installPeer(), [...flags, ...args], { name: 'the Go peer', env });
  afterTest(() => peer.kill());
  onFailure(() => `The last lines from the Go peer:\n${peer.tail(LINES_ON_FAILURE)}`);
  return peer;
}

/** With these four keys it never asks for metadata. Every API that it has a client for is overridden. */
function cloudConfig({ cloud, cluster }: PeerTarget, extra: string) {
  const [subnet] = cluster.subnets;
  const endpoints = {
    ec2: cloud.endpoints.compute,
    elasticloadbalancing: cloud.endpoints.loadBalancing,
    sts: cloud.endpoints.sts,
    autoscaling: NOWHERE,
    kms: NOWHERE,
    ec2metadata: NOWHERE,
  };
  return `[Global]
Zone = ${subnet.zone}
VPC = ${cluster.vpc.id}
SubnetID = ${subnet.id}
KubernetesClusterID = ${cluster.clusterId}
${cluster.clusterTags?.KubernetesCluster ? `KubernetesClusterTag = ${cluster.clusterId}` : ''}
${extra}
${Object.entries(endpoints)
  .map(([service, url]) => serviceOverride(service, cloud.region, url))
  .join('\n')}`;
}

/** Waits until this run of the peer has reconciled a Service, given as `namespace/name`. */
export function untilEnsured(peer: Program, key: string) {
  const event = new RegExp(`object="${key}".* reason="EnsuredLoadBalancer"`);
  return peer.until(`ensure ${key}`, () => event.test(peer.output), WAIT_MS);
}

/** The Warning events that this run of the peer has sent, as it logged them. */
export function warningsOf(peer: Program) {
  return peer.output.split('\n').filter((line) => line.includes('type="Warning"'));
}
