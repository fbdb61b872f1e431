// What we use of the cluster-autoscaler's external gRPC protocol. The names of the package, the service and
// its calls, and the numbers of the fields, are fixed by the client. A field that is left out is skipped.

export const SERVICE_NAME = 'clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider';

/** Text in a module, so that the bundle needs no file beside it. */
export const PROTO = `
syntax = "proto3";
package clusterautoscaler.cloudprovider.v1.externalgrpc;

service CloudProvider {
  rpc Refresh(Empty) returns (Empty);
  rpc NodeGroups(Empty) returns (Groups);
  rpc NodeGroupForNode(NodeQuery) returns (GroupOfNode);
  rpc NodeGroupTargetSize(GroupQuery) returns (Size);
  rpc NodeGroupNodes(GroupQuery) returns (Instances);
  rpc NodeGroupTemplateNodeInfo(GroupQuery) returns (Template);
  rpc NodeGroupIncreaseSize(Resize) returns (Empty);
  rpc NodeGroupDecreaseTargetSize(Resize) returns (Empty);
  rpc NodeGroupDeleteNodes(Removal) returns (Empty);
  rpc GPULabel(Empty) returns (Empty);
  rpc GetAvailableGPUTypes(Empty) returns (Empty);
  rpc Cleanup(Empty) returns (Empty);
  rpc NodeGroupGetOptions(Empty) returns (Empty);
  rpc PricingNodePrice(Empty) returns (Empty);
  rpc PricingPodPrice(Empty) returns (Empty);
}

message Empty {}
message NodeQuery { NodeRef node = 1; }
message GroupQuery { string id = 1; }
message Resize { int32 delta = 1; string id = 2; }
message Removal { repeated NodeRef nodes = 1; string id = 2; }
message NodeRef { string providerID = 1; string name = 2; }

message Groups { repeated Group nodeGroups = 1; }
message GroupOfNode { Group nodeGroup = 1; }
message Group { string id = 1; int32 minSize = 2; int32 maxSize = 3; string debug = 4; }
message Size { int32 targetSize = 1; }
message Template { bytes nodeInfo = 1; bytes nodeBytes = 2; }

message Instances { repeated Instance instances = 1; }
message Instance { string id = 1; Status status = 2; }
message Status { State instanceState = 1; ErrorInfo errorInfo = 2; }
message ErrorInfo { string errorCode = 1; string errorMessage = 2; int32 instanceErrorClass = 3; }
enum State { unspecified = 0; instanceRunning = 1; instanceCreating = 2; instanceDeleting = 3; }
`;

export interface NodeRef {
  readonly providerID: string;
  readonly name: string;
}

export interface Group {
  readonly id: string;
  readonly minSize: number;
  readonly maxSize: number;
  /** The client logs this in place of the ID. */
  readonly debug: string;
}

export interface Instance {
  readonly id: string;
  readonly status: {
    readonly instanceState: 'instanceRunning' | 'instanceCreating' | 'instanceDeleting';
    readonly errorInfo?: ErrorInfo;
  };
}

export interface ErrorInfo {
  /** The client takes an empty one for no error. */
  readonly errorCode: string;
  readonly errorMessage: string;
  readonly instanceErrorClass: (typeof ERROR_CLASS)[keyof typeof ERROR_CLASS];
}

export const ERROR_CLASS = { capacity: 1, other: 99 } as const;

/** The signal aborts when the client has given up. */
type Call<Request, Reply> = (request: Request, signal: AbortSignal) => Promise<Reply>;
type Empty = Record<string, never>;
type GroupQuery = Readonly<{ id: string }>;
type Resize = Readonly<{ id: string; delta: number }>;

export type Calls = Readonly<{
  Refresh: Call<Empty, Empty>;
  NodeGroups: Call<Empty, { nodeGroups: Group[] }>;
  NodeGroupForNode: Call<{ node: NodeRef | null }, { nodeGroup?: Group }>;
  NodeGroupTargetSize: Call<GroupQuery, { targetSize: number }>;
  NodeGroupNodes: Call<GroupQuery, { instances: Instance[] }>;
  NodeGroupTemplateNodeInfo: Call<GroupQuery, { nodeInfo: Uint8Array; nodeBytes: Uint8Array }>;
  NodeGroupIncreaseSize: Call<Resize, Empty>;
  NodeGroupDecreaseTargetSize: Call<Resize, Empty>;
  NodeGroupDeleteNodes: Call<GroupQuery & { nodes: NodeRef[] }, Empty>;
  GPULabel: Call<Empty, Empty>;
  GetAvailableGPUTypes: Call<Empty, Empty>;
  Cleanup: Call<Empty, Empty>;
  NodeGroupGetOptions: Call<Empty, never>;
  PricingNodePrice: Call<Empty, never>;
  PricingPodPrice: Call<Empty, never>;
}>;

/** A call that we turn down, with the gRPC status to answer. */
export class Refusal extends Error {
  constructor(
    readonly code: 'INVALID_ARGUMENT' | 'NOT_FOUND' | 'FAILED_PRECONDITION' | 'ABORTED' | 'UNIMPLEMENTED',
    message: string,
  ) {
    super(message);
  }
}
