import type { Duplex } from 'node:stream';
import type { PolicyDocument } from './access/policy.ts';
import type { AccountOptions } from './account.ts';
import type { Behaviour } from './behaviour.ts';
import type { Call, CallListener, Service } from './calls.ts';
import type { DialectName, Quotas } from './dialects.ts';
import type { Faults } from './faults.ts';
import type { Credentials, Keys } from './keys.ts';
import type { Lag } from './lag.ts';
import type { Seeding } from './seeding.ts';
import type { Instance, State } from './state.ts';

export interface CloudOptions extends AccountOptions {
  /** Made up when not given. */
  credentials?: Credentials;
}

export interface MetadataSettings {
  /** `v2-required` on AWS and `v1-only` on Outscale to begin with. The last two answer 401 and 403. */
  mode: 'v1-only' | 'v1-or-v2' | 'v2-required' | 'hanging' | 'unauthorized' | 'forbidden';
  /** The instance that the caller appears to run on. */
  instanceId?: string;
  /** When set, the service hands out credentials for an instance role of this name. */
  roleName?: string;
}

/** The page that an instance serves on a port, or `undefined` when the port is closed. */
export type NodePorts = (instance: Instance, port: number) => string | undefined;

export interface ClientOptions {
  /** By default an address on the internet, or for an internal balancer one inside its VPC. */
  sourceIp?: string;
}

export interface Page {
  status: number;
  body: string;
  /** Over TLS, the name of the certificate that the balancer presented. */
  certificate?: string;
  /** The PROXY line that the backend received, if any. The binary kind is spelt `PROXYv2 TCP4 ...`. */
  proxyHeader?: string;
  /** Behind a network balancer, the address that the backend took for the client's. */
  seenIp?: string;
}

export type Transport = 'tcp' | 'udp';

export interface TargetHealth {
  state: 'initial' | 'healthy' | 'unhealthy' | 'unused';
  reason?: string;
  description?: string;
}

/** Reaching instances through a balancer. `host` is its DNS name or one of its IPs. */
export interface DataPath {
  /** Rejects, with the reason, when there is no path. */
  connect: (host: string, port: number, options?: ClientOptions) => Promise<Duplex>;
  /** One HTTP GET on a new connection. Rejects like `connect`. */
  fetch: (host: string, port: number, options?: ClientOptions & { tls?: boolean }) => Promise<Page>;
  /** Whether a connection would reach a healthy instance right now. Opens nothing, so it knows UDP too. */
  hasPath: (host: string, port: number, sourceIp?: string, transport?: Transport) => boolean;
  /** Why a connection would fail, or `undefined` when there is a path. */
  obstacle: (host: string, port: number, sourceIp?: string, transport?: Transport) => string | undefined;
  /** By target ID. */
  targetHealth: (groupName: string) => Record<string, TargetHealth>;
  /** By default every port answers with a page that names the instance and the port. */
  serveNodePorts: (pages: NodePorts) => void;
}

export interface Cloud extends Seeding, DataPath {
  readonly dialect: DialectName;
  readonly region: string;
  readonly accountId: string;
  readonly credentials: Credentials;
  /**
   * Loopback URLs with no trailing slash; `oapi` ends in `/api/v1`. `httpProxy` is an HTTP proxy that
   * knows the emulated balancers and no other host.
   */
  readonly endpoints: Readonly<Record<Service | 'httpProxy', string>>;

  // All of these may be changed while the cloud runs.
  readonly state: State;
  readonly behaviour: Behaviour;
  readonly quotas: Quotas;
  readonly metadata: MetadataSettings;
  readonly keys: Keys;
  readonly faults: Faults;
  readonly lag: Lag;
  /** What every key without a policy of its own may do, from the next call on. `undefined` allows everything. */
  policy: PolicyDocument | undefined;

  /** Every request in order of arrival, refused ones too. Set its length to 0 to start afresh. */
  readonly calls: Call[];
  /** The calls that tried to change something, whether or not they succeeded. */
  writes: () => Call[];
  /** The calls that were denied for lack of a permission. */
  denials: () => Call[];
  /** Fires once a call has taken effect or been refused, before its reply. The result stops it. */
  onCall: (listener: CallListener) => () => void;

  close: () => Promise<void>;
}
