/** The fields besides `kind` that release 0.1.0 prints for each action in the scenarios of plan.test.ts. */
export const ACTION_FIELDS = {
  'add-listeners': `
    name:string listeners[].port:number listeners[].protocol:string listeners[].backendPort:number
    listeners[].backendProtocol:string listeners[].certificate:string`,
  'attach-subnet': 'name:string subnetId:string zone:string',
  authorize: `
    groupId:string rules[].protocol:string rules[].fromPort:number rules[].toPort:number
    rules[].source:string rules[].description:string`,
  'create-balancer': `
    name:string spec.name:string spec.scheme:string spec.subnetIds[]:string spec.zones[]:string
    spec.groupIds[]:string spec.listeners[].port:number spec.listeners[].protocol:string
    spec.listeners[].backendPort:number spec.listeners[].backendProtocol:string
    spec.listeners[].certificate:string spec.tags.kubernetes.io/cluster/demo:string
    spec.tags.kubernetes.io/service-name:string spec.tags.outrigger.ccm/memory:string`,
  'create-group': `
    name:string description:string tags.team:string tags.kubernetes.io/cluster/demo:string
    tags.kubernetes.io/service-name:string tags.outrigger.ccm/memory:string`,
  'create-network-balancer': `
    spec.name:string spec.scheme:string spec.mappings[].subnetId:string spec.mappings[].zone:string
    spec.subnetIds[]:string spec.zones[]:string spec.dualStack:boolean
    spec.tags.kubernetes.io/cluster/demo:string spec.tags.kubernetes.io/service-name:string
    spec.tags.outrigger.ccm/memory:string`,
  'create-policy': `
    name:string policy.name:string policy.type:string policy.attributes.ProxyProtocol:string
    policy.attributes.Reference-Security-Policy:string`,
  'create-route': 'tableId:string destination:string target.instanceId:string',
  'create-target-group': `
    spec.name:string spec.protocol:string spec.port:number spec.healthCheck.protocol:string
    spec.healthCheck.port:string spec.healthCheck.intervalSeconds:number
    spec.healthCheck.timeoutSeconds:number spec.healthCheck.healthyThreshold:number
    spec.healthCheck.unhealthyThreshold:number spec.tags.kubernetes.io/cluster/demo:string
    spec.tags.kubernetes.io/service-name:string spec.tags.outrigger.ccm/memory:string`,
  'delete-balancer': 'name:string',
  'delete-group': 'groupId:string',
  'delete-network-balancer': 'balancer.name:string balancer.arn:string',
  'delete-node': '',
  'delete-route': 'tableId:string destination:string',
  'delete-target-group': 'group.name:string group.arn:string',
  deregister: 'name:string instanceIds[]:string',
  'deregister-targets': 'group.name:string group.arn:string instanceIds[]:string',
  'detach-subnet': 'name:string subnetId:string zone:string',
  'disable-source-dest-check': 'target.instanceId:string',
  'hold-service': '',
  'put-network-listener': `
    balancer.name:string balancer.arn:string listener.port:number listener.protocol:string
    listener.certificate:string listener.tlsPolicy:string listener.targetGroupArn:string
    listenerArn:string`,
  register: 'name:string instanceIds[]:string',
  'register-targets': 'group.name:string group.arn:string instanceIds[]:string',
  'release-service': '',
  'remove-listeners': 'name:string ports[]:number',
  'remove-network-listener': 'balancer.name:string balancer.arn:string listenerArn:string',
  revoke: `
    groupId:string rules[].protocol:string rules[].fromPort:number rules[].toPort:number
    rules[].source:string rules[].sourceOwner:string rules[].description:string`,
  'set-addresses': 'addresses[].type:string addresses[].address:string',
  'set-attributes': `
    name:string attributes.idleTimeoutSeconds:number attributes.crossZone:boolean
    attributes.draining:boolean attributes.drainingTimeoutSeconds:number attributes.accessLog:boolean
    attributes.accessLogBucket:string attributes.accessLogPrefix:string
    attributes.accessLogIntervalMinutes:number`,
  'set-backend-policies': 'name:string port:number policyNames[]:string',
  'set-certificate': 'name:string port:number certificate:string',
  'set-condition': `
    condition.type:string condition.status:string condition.reason:string condition.message:string`,
  'set-dual-stack': 'balancer.name:string balancer.arn:string dualStack:boolean',
  'set-groups': 'name:string groupIds[]:string',
  'set-health-check': `
    name:string healthCheck.target:string healthCheck.intervalSeconds:number
    healthCheck.timeoutSeconds:number healthCheck.healthyThreshold:number
    healthCheck.unhealthyThreshold:number`,
  'set-ingress': 'ingress[].hostname:string',
  'set-label': 'key:string value:string',
  'set-listener-policies': 'name:string port:number policyNames[]:string',
  'set-network-attributes': `
    balancer.name:string balancer.arn:string attributes.load_balancing.cross_zone.enabled:string`,
  'set-network-groups': 'balancer.name:string balancer.arn:string groupIds[]:string',
  'set-provider-id': 'providerID:string',
  'set-public-ip': 'name:string publicIp.address:string publicIp.pool:string',
  'set-subnets': `
    balancer.name:string balancer.arn:string mappings[].subnetId:string mappings[].zone:string`,
  'set-taints': 'taints[].key:string taints[].effect:string',
  'set-target-attributes': 'group.name:string group.arn:string attributes.proxy_protocol_v2.enabled:string',
  'set-target-health-check': `
    group.name:string group.arn:string healthCheck.protocol:string healthCheck.port:string
    healthCheck.path:string healthCheck.intervalSeconds:number healthCheck.timeoutSeconds:number
    healthCheck.healthyThreshold:number healthCheck.unhealthyThreshold:number`,
  'tag-balancer': `
    name:string change.set.outrigger.ccm/memory:string change.remove[]:string change.set.team:string`,
  'tag-group': `
    groupId:string change.set.kubernetes.io/service-name:string change.set.outrigger.ccm/memory:string
    change.set.team:string change.set.outrigger.ccm/rules-pz8mw6sx2x:string`,
  'tag-instance': 'instanceId:string tags.team:string',
  'tag-network-balancer': `
    balancer.name:string balancer.arn:string change.set.outrigger.ccm/memory:string change.set.team:string`,
  'tag-target-group': `
    group.name:string group.arn:string change.set.outrigger.ccm/memory:string change.set.team:string`,
  'untag-instance': 'instanceId:string tags.team:string',
};
