import { createHash } from 'node:crypto';
import type { Registration } from '../sandbox/kubelet.ts';
import type { Machine } from './emulator/control-api.ts';

export const POOL_LABEL = 'example.com/pool';
export const POOLS = 100;
/** The most that a kubelet reports by default. */
const IMAGES = 50;

export interface NodeOptions {
  readonly tainted?: boolean;
  /** With the full status that a real kubelet reports: about 16 kB of JSON, including managed fields. */
  readonly realistic?: boolean;
}

export function providerIdOf({ zone, id }: Machine): string {
  return `aws:///${zone}/${id}`;
}

export function registrationOf(machine: Machine, index: number, nodeOptions: NodeOptions): Registration {
  const { tainted = false, realistic = false } = nodeOptions;
  return {
    name: machine.name,
    tainted,
    providerID: tainted ? undefined : providerIdOf(machine),
    labels: { [POOL_LABEL]: `pool-${index % POOLS}`, 'kubernetes.io/arch': 'amd64' },
    ...(realistic && {
      annotations: { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' },
      status: workingStatus(machine),
    }),
  };
}

/** A kubelet's status patch when nothing has changed. */
export function heartbeat(): object {
  const lastTransitionTime = '2026-01-01T00:00:00Z';
  const lastHeartbeatTime = new Date().toISOString();
  const conditions = ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'Ready'].map((type) => ({
    type,
    status: type === 'Ready' ? 'True' : 'False',
    reason: type === 'Ready' ? 'KubeletReady' : `KubeletHasNo${type}`,
    message: `kubelet is posting ${type} status`,
    lastHeartbeatTime,
    lastTransitionTime,
  }));
  return { conditions };
}

function workingStatus({ id }: Machine): object {
  const resources = { cpu: '8', memory: '32386528Ki', pods: '110', 'ephemeral-storage': '104845292Ki' };
  return {
    ...heartbeat(),
    capacity: resources,
    allocatable: resources,
    daemonEndpoints: { kubeletEndpoint: { Port: 10250 } },
    nodeInfo: {
      machineID: digest(id).slice(0, 32),
      systemUUID: digest(id).slice(32),
      kernelVersion: '6.12.0',
      osImage: 'Linux',
      containerRuntimeVersion: 'containerd://2.1.0',
      kubeletVersion: 'v1.34.3',
      operatingSystem: 'linux',
      architecture: 'amd64',
    },
    images: Array.from({ length: IMAGES }, (_, index) => {
      const repository = `images.example.com/platform-team/workloads/application-${index}`;
      const names = [`${repository}@sha256:${digest(repository)}`, `${repository}:v1.${index}.0`];
      return { names, sizeBytes: 50_000_000 + index };
    }),
  };
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
