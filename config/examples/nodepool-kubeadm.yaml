# Workers for a kubeadm cluster on Outscale. docs/node-pools.md has the steps that come first.
apiVersion: v1
kind: Secret
metadata: { name: kubeadm-join, namespace: kube-system }
stringData:
  # Runs as root, before kubeadm join. The image has containerd, the kubelet and kubeadm.
  userData: |
    #!/bin/sh -e
    swapoff -a
    sysctl -w net.ipv4.ip_forward=1
    systemctl enable --now containerd
    systemctl enable kubelet
---
apiVersion: outrigger.ccm/v1alpha1
kind: NodePool
metadata: { name: workers, namespace: kube-system }
spec:
  minSize: 2
  maxSize: 10
  credentials: { secretName: launcher }
  template:
    instanceTypes: [tinav7.c4r8p2, tinav6.c4r8p2]
    image: { name: worker-* }
    subnets: [workers-a, workers-b]
    rootVolume: { sizeGiB: 50 }
    userData: { secretName: kubeadm-join, delivery: Kubeadm }
