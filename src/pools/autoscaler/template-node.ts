import protobuf from 'protobufjs';
import { nodeLabelsOf } from '../api/template.ts';
import type { NodePool } from '../api/types.ts';
import { Refusal } from './protocol.ts';

/** The kubelet's default. */
const MAX_PODS = 110;
/** The kernel and the kubelet keep the rest. */
const ALLOCATABLE_MEMORY = 0.9;

/** The fields that we set of Kubernetes' v1.Node, under its numbers. */
const NODE = protobuf
  .parse(
    `syntax = "proto3";
    message Node { Metadata metadata = 1; Spec spec = 2; Status status = 3; }
    message Metadata { string name = 1; map<string, string> labels = 11; }
    message Spec { repeated Taint taints = 5; }
    message Taint { string key = 1; string value = 2; string effect = 3; }
    message Status {
      map<string, Quantity> capacity = 1;
      map<string, Quantity> allocatable = 2;
      repeated Condition conditions = 4;
    }
    message Quantity { string text = 1; }
    message Condition { string type = 1; string status = 2; }`,
  )
  .root.lookupType('Node');

/** A new Node of the pool, for the client to try pods on. It is bare protobuf, without Kubernetes' envelope. */
export function encodeTemplateNode(pool: NodePool): Uint8Array {
  return NODE.encode(NODE.fromObject(templateNodeOf(pool))).finish();
}

export function templateNodeOf({ metadata, spec: { template }, status }: NodePool): object {
  const [instanceType = ''] = template.instanceTypes;
  if (!status?.capacity) {
    // With this status the client skips an empty pool. Any other error would end its loop for all pools.
    throw new Refusal(
      'UNIMPLEMENTED',
      `The size of ${instanceType} is not in the status of ${metadata.name}. Keep minSize above 0, so that a Node shows it.`,
    );
  }
  const { cpus, memoryMiB, architecture } = status.capacity;
  const zone = status.subnets?.[0]?.zone;
  const name = `${metadata.name}-template`;
  const resources = (memory: number): object => ({
    cpu: { text: String(cpus) },
    memory: { text: `${Math.floor(memory)}Mi` },
    pods: { text: String(MAX_PODS) },
  });
  return {
    metadata: {
      name,
      labels: {
        'kubernetes.io/hostname': name,
        'kubernetes.io/os': 'linux',
        'kubernetes.io/arch': architecture,
        'node.kubernetes.io/instance-type': instanceType,
        ...(zone && { 'topology.kubernetes.io/zone': zone }),
        ...nodeLabelsOf(metadata.name, template),
      },
    },
    spec: { taints: template.taints ?? [] },
    status: {
      capacity: resources(memoryMiB),
      allocatable: resources(memoryMiB * ALLOCATABLE_MEMORY),
      conditions: [{ type: 'Ready', status: 'True' }],
    },
  };
}
