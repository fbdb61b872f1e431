# A pool for `npm run sandbox`, whose cloud has the images worker-1 and worker-2.
apiVersion: v1
kind: Secret
metadata:
  name: join
  namespace: kube-system
stringData:
  # The sandbox plays each instance's kubelet, so this is never run.
  userData: |
    #!/bin/sh
---
apiVersion: outrigger.ccm/v1alpha1
kind: NodePool
metadata:
  name: workers
  namespace: kube-system
spec:
  minSize: 2
  maxSize: 5
  template:
    # Both clouds know this name.
    instanceTypes: [m5.large]
    image: { name: worker-1 }
    userData: { secretName: join }
    labels: { tier: batch }
