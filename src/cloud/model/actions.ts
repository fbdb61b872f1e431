// Every write to the cloud, as data. `outrigger plan` prints these, so kinds and fields may only be added.
import type {
  Handle,
  Mapping,
  NetworkAttributes,
  NetworkBalancerSpec,
  NetworkListenerSpec,
  TargetGroupSpec,
  TargetHealthCheck,
} from './network-balancers.ts';
import type {
  Attributes,
  BalancerSpec,
  HealthCheck,
  IpChoice,
  Listener,
  Policy,
  Rule,
  TagChange,
  Tags,
} from './resources.ts';

export type Action = GroupAction | ClassicAction | NetworkAction;

export type GroupAction =
  | { kind: 'create-group'; name: string; description: string; tags: Tags }
  | { kind: 'tag-group'; groupId: string; change: TagChange }
  | { kind: 'authorize' | 'revoke'; groupId: string; rules: readonly Rule[] }
  | { kind: 'delete-group'; groupId: string };

export type ClassicAction = { name: string } & (
  | { kind: 'create-balancer'; spec: BalancerSpec; publicIp?: IpChoice }
  | { kind: 'delete-balancer' }
  | { kind: 'tag-balancer'; change: TagChange }
  | { kind: 'set-groups'; groupIds: readonly string[] }
  | { kind: 'attach-subnet' | 'detach-subnet'; subnetId: string; zone: string }
  | { kind: 'add-listeners'; listeners: readonly Listener[] }
  | { kind: 'remove-listeners'; ports: readonly number[] }
  | { kind: 'set-certificate'; port: number; certificate: string }
  | { kind: 'create-policy'; policy: Policy }
  | { kind: 'set-listener-policies' | 'set-backend-policies'; port: number; policyNames: readonly string[] }
  | { kind: 'set-health-check'; healthCheck: HealthCheck }
  | { kind: 'set-attributes'; attributes: Attributes }
  | { kind: 'set-public-ip'; publicIp?: IpChoice }
  | { kind: 'register' | 'deregister'; instanceIds: readonly string[] }
);

export type NetworkAction =
  | { kind: 'create-network-balancer'; spec: NetworkBalancerSpec }
  | { kind: 'create-target-group'; spec: TargetGroupSpec }
  | ({ balancer: Handle } & (
      | { kind: 'delete-network-balancer' }
      | { kind: 'tag-network-balancer'; change: TagChange }
      | { kind: 'set-network-groups'; groupIds: readonly string[] }
      | { kind: 'set-subnets'; mappings: readonly Mapping[] }
      | { kind: 'set-dual-stack'; dualStack: boolean }
      | { kind: 'set-network-attributes'; attributes: NetworkAttributes }
      /** Creates the listener with `tags`, or with `listenerArn` changes it in place. */
      | { kind: 'put-network-listener'; listener: NetworkListenerSpec; listenerArn?: string; tags?: Tags }
      | { kind: 'remove-network-listener'; listenerArn: string }
      /** By port, since the listener may be made by the same plan. */
      | {
          kind: 'add-listener-certificate' | 'remove-listener-certificate';
          port: number;
          certificate: string;
        }
    ))
  | ({ group: Handle } & (
      | { kind: 'delete-target-group' }
      | { kind: 'tag-target-group'; change: TagChange }
      | { kind: 'set-target-health-check'; healthCheck: TargetHealthCheck }
      | { kind: 'set-target-attributes'; attributes: NetworkAttributes }
      | { kind: 'register-targets' | 'deregister-targets'; instanceIds: readonly string[] }
    ));
