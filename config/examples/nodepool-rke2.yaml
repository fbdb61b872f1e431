# RKE2 agents on Outscale. The image has cloud-init, and RKE2 installed as an agent.
# Replace each <placeholder>. Any pod that reaches the metadata service can read this user data,
# so give it the agent token, never the server's.
apiVersion: v1
kind: Secret
metadata: { name: rke2-join, namespace: kube-system }
stringData:
  userData: |
    #cloud-config
    write_files:
      - path: /etc/rancher/rke2/config.yaml
        permissions: '0600'
        content: |
          server: https://<server>:9345
          token: <agent-token>
          cloud-provider-name: external
    runcmd:
      - [systemctl, enable, --now, rke2-agent.service]
---
apiVersion: outrigger.ccm/v1alpha1
kind: NodePool
metadata: { name: rke2-workers, namespace: kube-system }
spec:
  minSize: 2
  maxSize: 10
  credentials: { secretName: launcher }
  template:
    instanceTypes: [tinav7.c4r8p2, tinav6.c4r8p2]
    image: { name: rke2-* }
    subnets: [workers-a, workers-b]
    rootVolume: { sizeGiB: 50 }
    userData: { secretName: rke2-join }
