apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machines.outrigger.ccm
spec:
  group: outrigger.ccm
  scope: Namespaced
  names: { kind: Machine, listKind: MachineList, plural: machines, singular: machine }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Phase, type: string, jsonPath: .status.phase }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
        - { name: Type, type: string, jsonPath: .status.launch.instanceType }
        - { name: Zone, type: string, jsonPath: .status.launch.zone }
        - { name: Node, type: string, jsonPath: .status.nodeName }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Provider-ID, type: string, jsonPath: .spec.providerID, priority: 1 }
        - {
            name: Message,
            type: string,
            jsonPath: '.status.conditions[?(@.type=="Ready")].message',
            priority: 1,
          }
      schema:
        openAPIV3Schema:
          description: One instance of a NodePool. Deleting it drains its Node and terminates the instance.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              required: [pool, slot]
              x-kubernetes-validations:
                - rule: self.pool == oldSelf.pool && self.slot == oldSelf.slot
                  message: pool and slot cannot change
                - rule: '!has(oldSelf.providerID) || (has(self.providerID) && self.providerID == oldSelf.providerID)'
                  message: providerID cannot change once it is set
              properties:
                pool:
                  description: The NodePool, in the same namespace.
                  type: string
                  maxLength: 50
                  pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$'
                slot:
                  description: Its place in the pool, which its successor shares.
                  type: integer
                  minimum: 0
                  maximum: 100000
                providerID:
                  description: Its instance. The controller sets it.
                  type: string
                  maxLength: 128
                  pattern: '^aws:///[a-z0-9-]+/i-[0-9a-f]{8,17}$'
            status:
              type: object
              properties:
                phase:
                  description: Where it is in its life.
                  type: string
                  enum: [Pending, Launching, Booting, Running, Failed, Draining, Terminating]
                launch:
                  description: The latest attempt to launch its instance, with the client token and the template.
                  type: object
                  properties:
                    attempt: { type: integer }
                    at: { type: string, format: date-time }
                    api: { type: string }
                    clientToken: { type: string }
                    template: { type: object, x-kubernetes-preserve-unknown-fields: true }
                    credentialsSecret: { type: string }
                    instanceType: { type: string }
                    zone: { type: string }
                    subnetID: { type: string }
                    imageID: { type: string }
                    rootDevice: { type: string }
                    securityGroupIDs: { type: array, items: { type: string } }
                    instanceID: { type: string }
                    refusal: { type: string }
                preferredZone:
                  description: The zone of the Machine that it replaces.
                  type: string
                nodeName:
                  description: The Node that has its instance's ID.
                  type: string
                addresses:
                  description: The instance's IPs.
                  type: array
                  items:
                    type: object
                    properties:
                      type: { type: string }
                      address: { type: string }
                cordonedAt:
                  description: When its drain began.
                  type: string
                  format: date-time
                evictingSince:
                  description: When its pods were first asked to go. The pool's drainTimeout counts from here.
                  type: string
                  format: date-time
                bootstrap:
                  description: Which claim was given its secrets, and whether it still has a bootstrap token.
                  type: object
                  properties:
                    claimHash: { type: string }
                    hasToken: { type: boolean }
                conditions:
                  description: Ready, which says what the Machine waits for.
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
