# Two blocks of GPU nodes, cut down from what `kubectl get nodes,pods -A -o yaml` prints.
apiVersion: v1
kind: List
items:
  - kind: Node
    metadata:
      name: gpu-a11
      labels:
        cloud.google.com/gce-topology-block: a
        cloud.google.com/gce-topology-subblock: a1
        kubernetes.io/hostname: gpu-a11
    spec: &spec
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    status: &status
      allocatable: {cpu: "208", memory: 1800Gi, nvidia.com/gpu: "8", pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - kind: Node
    metadata:
      name: gpu-a12
      labels:
        cloud.google.com/gce-topology-block: a
        cloud.google.com/gce-topology-subblock: a1
        kubernetes.io/hostname: gpu-a12
    spec: *spec
    status: *status
  - kind: Node
    metadata:
      name: gpu-a21
      labels:
        cloud.google.com/gce-topology-block: a
        cloud.google.com/gce-topology-subblock: a2
        kubernetes.io/hostname: gpu-a21
    spec: *spec
    status: *status
  - kind: Node
    metadata:
      name: gpu-a22
      labels:
        cloud.google.com/gce-topology-block: a
        cloud.google.com/gce-topology-subblock: a2
        kubernetes.io/hostname: gpu-a22
    spec: *spec
    status: *status
  - kind: Node
    metadata:
      name: gpu-b11
      labels:
        cloud.google.com/gce-topology-block: b
        cloud.google.com/gce-topology-subblock: b1
        kubernetes.io/hostname: gpu-b11
    spec: *spec
    status: *status
  - kind: Node
    metadata:
      name: gpu-b12
      labels:
        cloud.google.com/gce-topology-block: b
        cloud.google.com/gce-topology-subblock: b1
        kubernetes.io/hostname: gpu-b12
    spec: *spec
    status: *status
  - kind: Node
    metadata:
      name: gpu-b21
      labels:
        cloud.google.com/gce-topology-block: b
        cloud.google.com/gce-topology-subblock: b2
        kubernetes.io/hostname: gpu-b21
    spec: *spec
    status: *status
  - kind: Node
    metadata:
      name: gpu-b22
      labels:
        cloud.google.com/gce-topology-block: b
        cloud.google.com/gce-topology-subblock: b2
        kubernetes.io/hostname: gpu-b22
    spec: *spec
    status: *status
  - kind: Pod
    metadata: {name: notebook, namespace: default}
    spec:
      nodeName: gpu-a12
      containers:
        - name: notebook
          resources: {requests: {nvidia.com/gpu: "1"}}
    status: {phase: Running}
