apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.outrigger.ccm
spec:
  group: outrigger.ccm
  scope: Namespaced
  names: { kind: NodePool, listKind: NodePoolList, plural: nodepools, singular: nodepool }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Min, type: integer, jsonPath: .spec.minSize }
        - { name: Max, type: integer, jsonPath: .spec.maxSize }
        - { name: Size, type: integer, jsonPath: .status.size }
        - { name: Ready, type: integer, jsonPath: .status.ready }
        - { name: Up-to-date, type: integer, jsonPath: .status.upToDate }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Image, type: string, jsonPath: .status.image.id, priority: 1 }
      schema:
        openAPIV3Schema:
          description: A set of worker Nodes that Outrigger launches, repairs and replaces.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 50
              message: a pool's name is a label and a part of other names, so it may have 50 characters at most
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              required: [minSize, maxSize, template]
              x-kubernetes-validations:
                - rule: self.minSize <= self.maxSize
                  message: minSize must not be above maxSize
              properties:
                minSize:
                  description: The size at which the pool starts, and to which it is refilled.
                  type: integer
                  minimum: 0
                  maximum: 5000
                maxSize:
                  description: The most that the pool may grow to. Lowering it removes unready Machines first, and then the newest.
                  type: integer
                  minimum: 0
                  maximum: 5000
                maxSurge:
                  description: How many Machines are replaced at once. With 0, one is deleted before its successor is launched.
                  type: integer
                  minimum: 0
                  maximum: 5000
                  default: 1
                joinTimeout:
                  description: How long after its launch an instance must have a Ready Node.
                  type: string
                  maxLength: 20
                  pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'
                  default: 15m
                  x-kubernetes-validations:
                    - rule: duration(self) > duration('0s')
                      message: must be above 0s
                repairAfter:
                  description: How long a Node may be unready or missing before its Machine is replaced. 0s turns repair off.
                  type: string
                  maxLength: 20
                  pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'
                  default: 10m
                drainTimeout:
                  description: How long a drain waits for pods and their disruption budgets. Unset or 0s, it waits for ever.
                  type: string
                  maxLength: 20
                  pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'
                credentials:
                  type: object
                  required: [secretName]
                  properties:
                    secretName:
                      description: A Secret with keys for the same account, laid out as for --credentials-secret. Without it, the controller's own keys are used.
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$'
                template:
                  type: object
                  required: [instanceTypes, image, userData]
                  properties:
                    instanceTypes:
                      description: The types to launch. A later one is tried when the earlier ones have no capacity.
                      type: array
                      minItems: 1
                      maxItems: 20
                      items: { type: string, maxLength: 63, pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$' }
                    image:
                      type: object
                      x-kubernetes-validations:
                        - rule: has(self.id) != has(self.name)
                          message: give either id or name
                        - rule: has(self.name) || !has(self.owner)
                          message: owner goes with name
                      properties:
                        id:
                          description: The image's ID. Give this or a name.
                          type: string
                          pattern: '^ami-[0-9a-f]{8,17}$'
                        name:
                          description: The image's name, in which * stands for any text. The newest match is used until the template changes.
                          type: string
                          minLength: 1
                          maxLength: 255
                        owner:
                          description: The ID or alias of the account that owns the named image. Your own by default.
                          type: string
                          maxLength: 64
                          pattern: '^[A-Za-z0-9-]+$'
                    subnets:
                      description: IDs or Name tags. By default, the cluster's subnets that have no internet gateway.
                      type: array
                      maxItems: 50
                      items: { type: string, minLength: 1, maxLength: 255 }
                    securityGroups:
                      description: IDs or names. By default, the cluster's one group that is no balancer's, or that has the tag OscK8sRole/worker.
                      type: array
                      maxItems: 16
                      items: { type: string, minLength: 1, maxLength: 255 }
                    userData:
                      type: object
                      required: [secretName]
                      properties:
                        secretName:
                          description: The Secret that tells an instance how to join.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$'
                        key:
                          description: The Secret's key that holds the user data, by default userData.
                          type: string
                          minLength: 1
                          maxLength: 253
                        delivery:
                          description: How it gets there, by default Direct.
                          type: string
                          enum: [Direct, Verified, Kubeadm]
                    publicIPPool:
                      description: Gives each instance a free public IP that has this in its tag OscK8sIPPool, or on AWS outrigger.ccm/ip-pool.
                      type: string
                      minLength: 1
                      maxLength: 255
                    rootVolume:
                      type: object
                      properties:
                        sizeGiB:
                          description: By default, the image's size. The volume is deleted with the instance.
                          type: integer
                          minimum: 1
                          maximum: 65536
                    labels:
                      description: For the Nodes.
                      type: object
                      maxProperties: 100
                      additionalProperties: { type: string, maxLength: 63 }
                    taints:
                      description: For the Nodes, as they join. Each has a key, an effect and perhaps a value.
                      type: array
                      maxItems: 50
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [key, effect]
                      items:
                        type: object
                        required: [key, effect]
                        properties:
                          key: { type: string, maxLength: 317 }
                          value: { type: string, maxLength: 63 }
                          effect: { type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute] }
                    tags:
                      description: For the instances.
                      type: object
                      maxProperties: 40
                      additionalProperties: { type: string, maxLength: 255 }
                    keyName:
                      description: An SSH key pair.
                      type: string
                      minLength: 1
                      maxLength: 255
                    instanceProfile:
                      description: On AWS, the name of an IAM instance profile.
                      type: string
                      minLength: 1
                      maxLength: 128
                    revision:
                      description: Any text. Changing it replaces every Machine, and looks for a newer image.
                      type: string
                      maxLength: 255
            status:
              type: object
              properties:
                observedGeneration: { type: integer }
                size:
                  description: How many slots hold a Machine that is not being deleted.
                  type: integer
                ready:
                  description: How many of them have a Ready Node.
                  type: integer
                upToDate:
                  description: How many of them hold only a Running Machine of the present template.
                  type: integer
                templateHash: { type: string }
                unprovenTemplateHash: { type: string }
                image:
                  description: The image that new Machines get.
                  type: object
                  properties:
                    id: { type: string }
                    name: { type: string }
                    rootDevice: { type: string }
                subnets:
                  description: The ID and zone of each subnet.
                  type: array
                  items:
                    type: object
                    properties:
                      id: { type: string }
                      zone: { type: string }
                securityGroupIDs:
                  description: The groups that new Machines get.
                  type: array
                  items: { type: string }
                capacity:
                  description: The CPUs, memory and architecture of the first instance type.
                  type: object
                  properties:
                    cpus: { type: integer }
                    memoryMiB: { type: integer }
                    architecture: { type: string }
                conditions:
                  description: Ready, UpToDate and RepairPaused.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: { type: string }
                      status: { type: string }
                      reason: { type: string }
                      message: { type: string }
                      lastTransitionTime: { type: string, format: date-time }
