# Talos workers on Outscale. The image must take its machine config from the instance's user data.
# Each <placeholder> is that field of your cluster's worker.yaml. Or put that whole file in the Secret,
# with externalCloudProvider enabled. Any pod that reaches the metadata service can read it.
apiVersion: v1
kind: Secret
metadata: { name: talos-join, namespace: kube-system }
stringData:
  userData: |
    version: v1alpha1
    machine:
      type: worker
      token: <machine.token>
      ca:
        crt: <machine.ca.crt>
      kubelet:
        image: <machine.kubelet.image>
    cluster:
      id: <cluster.id>
      secret: <cluster.secret>
      token: <cluster.token>
      ca:
        crt: <cluster.ca.crt>
      controlPlane:
        endpoint: <cluster.controlPlane.endpoint>
      externalCloudProvider:
        enabled: true
---
apiVersion: outrigger.ccm/v1alpha1
kind: NodePool
metadata: { name: talos-workers, namespace: kube-system }
spec:
  minSize: 2
  maxSize: 10
  credentials: { secretName: launcher }
  template:
    instanceTypes: [tinav7.c4r8p2, tinav6.c4r8p2]
    image: { name: talos-* }
    subnets: [workers-a, workers-b]
    rootVolume: { sizeGiB: 50 }
    userData: { secretName: talos-join }
