apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: bare
    resourceVersion: "249"
    uid: 25e808c3-5a97-4a22-81f6-6e05b490f696
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/not-ready
  status:
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-cordoned
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-cordoned
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-cordoned
    resourceVersion: "236"
    uid: 397009c5-b140-487b-a559-8244583aa416
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
    unschedulable: true
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-cordoned-untainted
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-cordoned-untainted
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-cordoned-untainted
    resourceVersion: "238"
    uid: cd907874-29b1-4eab-9602-b10066cea912
  spec:
    unschedulable: true
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-init
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-init
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-init
    resourceVersion: "220"
    uid: eec11d27-0ee2-47a9-b271-ce0b2d362b83
  spec: {}
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-lifecycle
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-lifecycle
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-lifecycle
    resourceVersion: "228"
    uid: e0c4d704-f5ca-40e7-8ea8-fc11778459d8
  spec: {}
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-nolabels
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-nolabels
    resourceVersion: "248"
    uid: e763bbdb-c3ac-4032-8bd3-0bde30ea57f3
  spec:
    taints:
    - effect: PreferNoSchedule
      key: example.com/spot
      value: "true"
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-notready
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-notready
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-notready
    resourceVersion: "240"
    uid: 8257edd9-8561-4376-ac21-fc72deda2e95
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/not-ready
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: container runtime is down
      reason: KubeletNotReady
      status: "False"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-notready-untainted
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-notready-untainted
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-notready-untainted
    resourceVersion: "242"
    uid: 391df212-ca83-4c9c-8b27-61260be6ac22
  spec: {}
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: container runtime is down
      reason: KubeletNotReady
      status: "False"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-overcommitted
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-overcommitted
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-overcommitted
    resourceVersion: "230"
    uid: 99edb647-39db-40df-83f3-828cd09c803b
  spec: {}
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-podlevel
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-podlevel
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-podlevel
    resourceVersion: "224"
    uid: eebfef51-aa89-47f8-9573-8e83375587a8
  spec: {}
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-podslots
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-podslots
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-podslots
    resourceVersion: "246"
    uid: d9a51b49-aa76-43c9-a335-b9a1794526b9
  spec: {}
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "2"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-quantities
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-quantities
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-quantities
    resourceVersion: "226"
    uid: 2db62621-65ef-4764-ad8b-5ae0c6ac838f
  spec: {}
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-resize
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-resize
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-resize
    resourceVersion: "232"
    uid: dbe86a82-6c59-4ee6-ac53-207a1e21bf3f
  spec: {}
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-sidecar
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-sidecar
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-sidecar
    resourceVersion: "222"
    uid: 74fcb72f-e240-491f-994c-ad83860eddd7
  spec: {}
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-c
      cloud.google.com/gce-topology-host: host-unreachable
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: cpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: cpu-unreachable
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: n2-standard-8
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: cpu-unreachable
    resourceVersion: "244"
    uid: a27d2020-ffbc-4679-ae07-96783a6200cb
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/unreachable
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
  status:
    allocatable:
      cpu: 7910m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 29079648Ki
      pods: "110"
    capacity:
      cpu: "8"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 32869472Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: Kubelet stopped posting node status.
      reason: NodeStatusUnknown
      status: Unknown
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-a
      cloud.google.com/gce-topology-host: host-a11
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
      cloud.google.com/gke-nodepool: gpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-a11
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: a3-megagpu-8g
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: gpu-a11
    resourceVersion: "251"
    uid: faa4635c-7809-45b6-8d54-579e544d554f
  spec:
    taints:
    - effect: NoSchedule
      key: nvidia.com/gpu
      value: present
  status:
    allocatable:
      cpu: 207410m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1883000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    capacity:
      cpu: "208"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1932000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-a
      cloud.google.com/gce-topology-host: host-a12
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
      cloud.google.com/gke-nodepool: gpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-a12
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: a3-megagpu-8g
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: gpu-a12
    resourceVersion: "253"
    uid: be2a6e10-9c26-4815-b03d-3d58cc75c726
  spec:
    taints:
    - effect: NoSchedule
      key: nvidia.com/gpu
      value: present
  status:
    allocatable:
      cpu: 207410m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1883000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    capacity:
      cpu: "208"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1932000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-a
      cloud.google.com/gce-topology-host: host-a21
      cloud.google.com/gce-topology-subblock: subblock-2
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
      cloud.google.com/gke-nodepool: gpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-a21
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: a3-megagpu-8g
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: gpu-a21
    resourceVersion: "255"
    uid: 002eff76-2892-420b-afec-ea386df042b3
  spec:
    taints:
    - effect: NoSchedule
      key: nvidia.com/gpu
      value: present
  status:
    allocatable:
      cpu: 207410m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1883000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    capacity:
      cpu: "208"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1932000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-a
      cloud.google.com/gce-topology-host: host-a22
      cloud.google.com/gce-topology-subblock: subblock-2
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
      cloud.google.com/gke-nodepool: gpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-a22
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: a3-megagpu-8g
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: gpu-a22
    resourceVersion: "257"
    uid: d7538def-60c3-45e2-b3c6-ff5f5833d0fc
  spec:
    taints:
    - effect: NoSchedule
      key: nvidia.com/gpu
      value: present
  status:
    allocatable:
      cpu: 207410m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1883000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    capacity:
      cpu: "208"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1932000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-b
      cloud.google.com/gce-topology-host: host-b11
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
      cloud.google.com/gke-nodepool: gpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-b11
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: a3-megagpu-8g
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: gpu-b11
    resourceVersion: "259"
    uid: 5b9d7c59-93d5-4d3f-af5c-7f4789de62f0
  spec:
    taints:
    - effect: NoSchedule
      key: nvidia.com/gpu
      value: present
  status:
    allocatable:
      cpu: 207410m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1883000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    capacity:
      cpu: "208"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1932000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-b
      cloud.google.com/gce-topology-host: host-b12
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
      cloud.google.com/gke-nodepool: gpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-b12
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: a3-megagpu-8g
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: gpu-b12
    resourceVersion: "261"
    uid: 6966c056-485d-43aa-8c05-120e2d29a848
  spec:
    taints:
    - effect: NoSchedule
      key: nvidia.com/gpu
      value: present
  status:
    allocatable:
      cpu: 207410m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1883000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    capacity:
      cpu: "208"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1932000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-b
      cloud.google.com/gce-topology-host: host-b21
      cloud.google.com/gce-topology-subblock: subblock-2
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
      cloud.google.com/gke-nodepool: gpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-b21
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: a3-megagpu-8g
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: gpu-b21
    resourceVersion: "263"
    uid: bfdf439b-02ef-456d-b8d4-47ff27c00f34
  spec:
    taints:
    - effect: NoSchedule
      key: nvidia.com/gpu
      value: present
  status:
    allocatable:
      cpu: 207410m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1883000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    capacity:
      cpu: "208"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1932000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-b
      cloud.google.com/gce-topology-host: host-b22
      cloud.google.com/gce-topology-subblock: subblock-2
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
      cloud.google.com/gke-nodepool: gpu-pool
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-b22
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: a3-megagpu-8g
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: gpu-b22
    resourceVersion: "265"
    uid: 2b80aeb7-38f0-47e6-bb01-39355d960368
  spec:
    taints:
    - effect: NoSchedule
      key: nvidia.com/gpu
      value: present
  status:
    allocatable:
      cpu: 207410m
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1883000000Ki
      nvidia.com/gpu: "7"
      pods: "110"
    capacity:
      cpu: "208"
      ephemeral-storage: "47060071478"
      hugepages-2Mi: "0"
      memory: 1932000000Ki
      nvidia.com/gpu: "8"
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-t
      cloud.google.com/gce-topology-host: host-t11
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: tpu-pool
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-4x4x4-id: partition-1
      cloud.google.com/gke-tpu-partition-4x4x4-state: HEALTHY
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: tpu-p1-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: tpu7x-standard-4t
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: tpu-p1-1
    resourceVersion: "267"
    uid: d39eb129-c08d-4cef-8214-19f0d903c09f
  spec:
    taints:
    - effect: NoSchedule
      key: google.com/tpu
      value: present
  status:
    allocatable:
      cpu: 223370m
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 937500Mi
      pods: "110"
    capacity:
      cpu: "224"
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 990000000Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-t
      cloud.google.com/gce-topology-host: host-t12
      cloud.google.com/gce-topology-subblock: subblock-1
      cloud.google.com/gke-nodepool: tpu-pool
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-4x4x4-id: partition-1
      cloud.google.com/gke-tpu-partition-4x4x4-state: HEALTHY
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: tpu-p1-2
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: tpu7x-standard-4t
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: tpu-p1-2
    resourceVersion: "269"
    uid: 2ab1bad8-cfb9-4f9f-8bf1-29def74d0bd7
  spec:
    taints:
    - effect: NoSchedule
      key: google.com/tpu
      value: present
  status:
    allocatable:
      cpu: 223370m
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 937500Mi
      pods: "110"
    capacity:
      cpu: "224"
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 990000000Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-t
      cloud.google.com/gce-topology-host: host-t21
      cloud.google.com/gce-topology-subblock: subblock-2
      cloud.google.com/gke-nodepool: tpu-pool
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-4x4x4-id: partition-2
      cloud.google.com/gke-tpu-partition-4x4x4-state: HEALTHY
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: tpu-p2-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: tpu7x-standard-4t
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: tpu-p2-1
    resourceVersion: "271"
    uid: 9d35ab5f-7952-4db5-bd18-410ff53f3cbf
  spec:
    taints:
    - effect: NoSchedule
      key: google.com/tpu
      value: present
  status:
    allocatable:
      cpu: 223370m
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 937500Mi
      pods: "110"
    capacity:
      cpu: "224"
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 990000000Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-t
      cloud.google.com/gce-topology-host: host-t22
      cloud.google.com/gce-topology-subblock: subblock-2
      cloud.google.com/gke-nodepool: tpu-pool
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-4x4x4-id: partition-2
      cloud.google.com/gke-tpu-partition-4x4x4-state: HEALTHY
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: tpu-p2-2
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: tpu7x-standard-4t
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: tpu-p2-2
    resourceVersion: "273"
    uid: e1adef9d-c555-47ad-aa1c-4d08a6d6b03f
  spec:
    taints:
    - effect: NoSchedule
      key: google.com/tpu
      value: present
  status:
    allocatable:
      cpu: 223370m
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 937500Mi
      pods: "110"
    capacity:
      cpu: "224"
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 990000000Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-t
      cloud.google.com/gce-topology-host: host-t31
      cloud.google.com/gce-topology-subblock: subblock-3
      cloud.google.com/gke-nodepool: tpu-pool
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-4x4x4-id: partition-3
      cloud.google.com/gke-tpu-partition-4x4x4-state: DEGRADED
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: tpu-p3-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: tpu7x-standard-4t
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: tpu-p3-1
    resourceVersion: "275"
    uid: bc72de07-9de1-43c7-807f-af32ee1d8260
  spec:
    taints:
    - effect: NoSchedule
      key: google.com/tpu
      value: present
  status:
    allocatable:
      cpu: 223370m
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 937500Mi
      pods: "110"
    capacity:
      cpu: "224"
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 990000000Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-t
      cloud.google.com/gce-topology-host: host-t32
      cloud.google.com/gce-topology-subblock: subblock-3
      cloud.google.com/gke-nodepool: tpu-pool
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-4x4x4-id: partition-3
      cloud.google.com/gke-tpu-partition-4x4x4-state: DEGRADED
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: tpu-p3-2
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: tpu7x-standard-4t
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: tpu-p3-2
    resourceVersion: "277"
    uid: f4b7c27c-9024-4a9c-b451-46591fca5eae
  spec:
    taints:
    - effect: NoSchedule
      key: google.com/tpu
      value: present
  status:
    allocatable:
      cpu: 223370m
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 937500Mi
      pods: "110"
    capacity:
      cpu: "224"
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 990000000Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-t
      cloud.google.com/gce-topology-host: host-t41
      cloud.google.com/gce-topology-subblock: subblock-4
      cloud.google.com/gke-nodepool: tpu-pool
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-4x4x4-id: partition-4
      cloud.google.com/gke-tpu-partition-4x4x4-state: UNHEALTHY
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: tpu-p4-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: tpu7x-standard-4t
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: tpu-p4-1
    resourceVersion: "279"
    uid: a9641245-5fc2-4256-8193-c9b3dc6d2c79
  spec:
    taints:
    - effect: NoSchedule
      key: google.com/tpu
      value: present
  status:
    allocatable:
      cpu: 223370m
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 937500Mi
      pods: "110"
    capacity:
      cpu: "224"
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 990000000Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      cloud.google.com/gce-topology-block: block-t
      cloud.google.com/gce-topology-host: host-t42
      cloud.google.com/gce-topology-subblock: subblock-4
      cloud.google.com/gke-nodepool: tpu-pool
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-4x4x4-id: partition-4
      cloud.google.com/gke-tpu-partition-4x4x4-state: UNHEALTHY
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: tpu-p4-2
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: tpu7x-standard-4t
      topology.kubernetes.io/region: example1
      topology.kubernetes.io/zone: example1-a
    name: tpu-p4-2
    resourceVersion: "281"
    uid: 2aaf5cbd-4926-4e0a-95e4-31de0860d3b2
  spec:
    taints:
    - effect: NoSchedule
      key: google.com/tpu
      value: present
  status:
    allocatable:
      cpu: 223370m
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 937500Mi
      pods: "110"
    capacity:
      cpu: "224"
      ephemeral-storage: "47060071478"
      google.com/tpu: "4"
      hugepages-2Mi: "0"
      memory: 990000000Ki
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: memory ok
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: disk ok
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: pids ok
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-25T11:00:00Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Pod
  metadata:
    name: device-plugin-a11
    namespace: kube-system
    resourceVersion: "362"
    uid: 17c7f8b5-4928-4f08-849f-4fc6515ebf4d
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 50m
          memory: 50Mi
    nodeName: gpu-a11
    restartPolicy: Never
    tolerations:
    - operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: device-plugin-a12
    namespace: kube-system
    resourceVersion: "364"
    uid: 067b2477-aa59-4a2c-97cf-19a16d09b7bc
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 50m
          memory: 50Mi
    nodeName: gpu-a12
    restartPolicy: Never
    tolerations:
    - operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: device-plugin-b11
    namespace: kube-system
    resourceVersion: "366"
    uid: 75b73829-30e8-4b61-8e75-c1a61c08d3d6
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 50m
          memory: 50Mi
    nodeName: gpu-b11
    restartPolicy: Never
    tolerations:
    - operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: best-effort
    namespace: team-a
    resourceVersion: "287"
    uid: 4f7ff248-b503-4fc6-b2c5-9b9880d712a1
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources: {}
    nodeName: cpu-init
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: big-1
    namespace: team-a
    resourceVersion: "329"
    uid: aa5ecef2-0e36-450c-b61e-b89b8f6d4bf9
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "5"
          memory: 4Gi
    nodeName: cpu-overcommitted
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: big-2
    namespace: team-a
    resourceVersion: "333"
    uid: b0647124-68e8-48e3-8ae4-606c5ed19a94
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "5"
          memory: 4Gi
    nodeName: cpu-overcommitted
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: bound-pending
    namespace: team-a
    resourceVersion: "320"
    uid: a743b78e-8180-4a13-a2fe-b458cf98e638
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "1"
          memory: 1Gi
    nodeName: cpu-lifecycle
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: failed
    namespace: team-a
    resourceVersion: "319"
    uid: d8874270-bb1b-459a-8136-ef835d732666
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "3"
          memory: 8Gi
    nodeName: cpu-lifecycle
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Failed
    reason: Evicted
- apiVersion: v1
  kind: Pod
  metadata:
    name: gpu-in-init
    namespace: team-a
    resourceVersion: "374"
    uid: a4828556-3557-4b74-b767-cde3f8b7e5d9
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "1"
        requests:
          cpu: "4"
          memory: 16Gi
          nvidia.com/gpu: "1"
    initContainers:
    - image: example.invalid/app:1
      name: check
      resources:
        limits:
          nvidia.com/gpu: "4"
        requests:
          cpu: "1"
          nvidia.com/gpu: "4"
    nodeName: gpu-a21
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: infer-0
    namespace: team-a
    resourceVersion: "370"
    uid: afc63344-fc84-46f4-b8bb-c562b75316e4
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "2"
        requests:
          cpu: "8"
          memory: 64Gi
          nvidia.com/gpu: "2"
    nodeName: gpu-a12
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: init-larger
    namespace: team-a
    resourceVersion: "283"
    uid: 7115777f-ceca-448c-b7ed-4cf889c651b2
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 500m
          memory: 1Gi
    - image: example.invalid/app:1
      name: second
      resources:
        requests:
          cpu: 250m
          memory: 512Mi
    initContainers:
    - image: example.invalid/app:1
      name: i1
      resources:
        requests:
          cpu: "2"
          memory: 256Mi
    - image: example.invalid/app:1
      name: i2
      resources:
        requests:
          cpu: "1"
          memory: 1Gi
    nodeName: cpu-init
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: jax-1
    namespace: team-a
    resourceVersion: "385"
    uid: 97e61e72-16b4-476d-92dd-b3c85014f1a5
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          google.com/tpu: "4"
        requests:
          cpu: "100"
          google.com/tpu: "4"
          memory: 400Gi
    nodeName: tpu-p1-1
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: google.com/tpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: jax-2
    namespace: team-a
    resourceVersion: "387"
    uid: 57d0cc10-3e09-4fd2-8b0c-acc114a0be44
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          google.com/tpu: "4"
        requests:
          cpu: "100"
          google.com/tpu: "4"
          memory: 400Gi
    nodeName: tpu-p1-2
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: google.com/tpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: limits-only
    namespace: team-a
    resourceVersion: "285"
    uid: 676a9738-94df-45a0-ae05-76b857fba538
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          cpu: 300m
          memory: 200Mi
        requests:
          cpu: 300m
          memory: 200Mi
    nodeName: cpu-init
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: lost-a-gpu
    namespace: team-a
    resourceVersion: "383"
    uid: f0c7434d-9b54-46d9-acc1-9bfb13069e00
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "8"
        requests:
          cpu: "96"
          memory: 800Gi
          nvidia.com/gpu: "8"
    nodeName: gpu-b22
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: on-cordoned
    namespace: team-a
    resourceVersion: "345"
    uid: a9be7a79-ed75-410f-8e85-0de1570712b0
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "1"
          memory: 1Gi
    nodeName: cpu-cordoned
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: on-notready
    namespace: team-a
    resourceVersion: "347"
    uid: 31e76364-2bd5-46c6-8b00-461a0099b7d9
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "1"
          memory: 1Gi
    nodeName: cpu-notready
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: on-unreachable
    namespace: team-a
    resourceVersion: "349"
    uid: 9af39f81-45d2-4c3d-8eec-8cb14ce37016
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "1"
          memory: 1Gi
    nodeName: cpu-unreachable
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: orphan-1
    namespace: team-a
    resourceVersion: "351"
    uid: fbe25d99-de22-426d-a9be-89d546df48f7
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "1"
          memory: 1Gi
    nodeName: cpu-gone
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: overhead
    namespace: team-a
    resourceVersion: "293"
    uid: 43a80fd9-5063-4a61-bed1-c935d3887b09
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "1"
          memory: 1Gi
    nodeName: cpu-sidecar
    overhead:
      cpu: 250m
      memory: 120Mi
    restartPolicy: Never
    runtimeClassName: sandbox
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-level
    namespace: team-a
    resourceVersion: "295"
    uid: 6ef71140-e95a-4d01-9867-467cc2a12bb9
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 500m
          ephemeral-storage: 1Gi
          memory: 256Mi
    - image: example.invalid/app:1
      name: second
      resources: {}
    nodeName: cpu-podlevel
    resources:
      requests:
        cpu: "2"
        memory: 2Gi
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-level-cpu-only-overhead
    namespace: team-a
    resourceVersion: "297"
    uid: 21e9a6d5-bd01-469d-b5b3-cb3fc102a1ac
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 100m
          memory: 300Mi
    nodeName: cpu-podlevel
    overhead:
      cpu: 250m
      memory: 120Mi
    resources:
      requests:
        cpu: "1"
    restartPolicy: Never
    runtimeClassName: sandbox
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-level-limits-only
    namespace: team-a
    resourceVersion: "299"
    uid: 3a7a2c5b-b7e8-4cb8-82da-bceb1cb5e638
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources: {}
    nodeName: cpu-podlevel
    resources:
      limits:
        cpu: 750m
        memory: 1Gi
      requests:
        cpu: 750m
        memory: 1Gi
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: q-decimal
    namespace: team-a
    resourceVersion: "305"
    uid: c4d94d2a-ab74-4d91-b7e7-b0f86a33837d
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 1250m
          memory: 129M
    nodeName: cpu-quantities
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: q-exponent
    namespace: team-a
    resourceVersion: "309"
    uid: 5f81ecee-f283-4789-88e5-e3a65e0a200c
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "100e-3"
          memory: "129e6"
    nodeName: cpu-quantities
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: q-fraction
    namespace: team-a
    resourceVersion: "303"
    uid: c6427eab-0f0b-4cb3-985e-8c987925e418
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 500m
          memory: 1536Mi
    nodeName: cpu-quantities
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: q-kibi
    namespace: team-a
    resourceVersion: "307"
    uid: cf88372c-24f7-4487-9e1e-47a2909f23dd
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "1e0"
          memory: 12Mi
    nodeName: cpu-quantities
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: q-milli
    namespace: team-a
    resourceVersion: "301"
    uid: d6c80410-8f5f-4401-8c25-586c2d82318d
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 100m
          memory: "1e3"
    nodeName: cpu-quantities
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: q-millibyte
    namespace: team-a
    resourceVersion: "313"
    uid: e3d4ab74-2b32-4210-8ac9-10253326d653
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 2m
          memory: 400m
    nodeName: cpu-quantities
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: q-submilli
    namespace: team-a
    resourceVersion: "311"
    uid: 0ce20a1f-703c-491e-8bde-a92e265594ec
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 1m
          memory: 107374182400m
    nodeName: cpu-quantities
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: q-two-half-bytes
    namespace: team-a
    resourceVersion: "315"
    uid: 0e5df85f-004b-4201-9de6-7be2314e7bdc
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          memory: 500m
    - image: example.invalid/app:1
      name: second
      resources:
        requests:
          memory: 500m
    nodeName: cpu-quantities
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: resize-down-in-progress
    namespace: team-a
    resourceVersion: "339"
    uid: 0fa469c1-65f0-4d30-ba47-bad8efc95b22
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "1"
          memory: 1Gi
    nodeName: cpu-resize
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      status: "True"
      type: PodResizeInProgress
    containerStatuses:
    - allocatedResources:
        cpu: "2"
        memory: 1Gi
      name: main
      ready: true
      resources:
        requests:
          cpu: "2"
          memory: 1Gi
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: resize-up-infeasible
    namespace: team-a
    resourceVersion: "343"
    uid: 7f51a1bf-0115-434d-b1f1-c9e59802500b
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "100"
          memory: 1Gi
    nodeName: cpu-resize
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      reason: Infeasible
      status: "True"
      type: PodResizePending
    containerStatuses:
    - allocatedResources:
        cpu: 500m
        memory: 1Gi
      name: main
      ready: true
      resources:
        requests:
          cpu: 500m
          memory: 1Gi
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: sidecar-after-init
    namespace: team-a
    resourceVersion: "291"
    uid: 7cd80f01-be7e-4875-845b-c6ff522c5a0d
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 500m
          memory: 1Gi
    initContainers:
    - image: example.invalid/app:1
      name: setup
      resources:
        requests:
          cpu: "1"
          memory: 64Mi
    - image: example.invalid/app:1
      name: proxy
      resources:
        requests:
          cpu: 200m
          memory: 128Mi
      restartPolicy: Always
    nodeName: cpu-sidecar
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: sidecar-before-init
    namespace: team-a
    resourceVersion: "289"
    uid: 80e99877-b2e7-4307-8f74-47ab38d9f288
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 500m
          memory: 1Gi
    initContainers:
    - image: example.invalid/app:1
      name: proxy
      resources:
        requests:
          cpu: 200m
          memory: 128Mi
      restartPolicy: Always
    - image: example.invalid/app:1
      name: setup
      resources:
        requests:
          cpu: "1"
          memory: 64Mi
    nodeName: cpu-sidecar
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: slot-1
    namespace: team-a
    resourceVersion: "331"
    uid: 4edd2e11-3fff-48f2-bdaa-a80577d05ab0
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 100m
          memory: 64Mi
    nodeName: cpu-podslots
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: slot-2
    namespace: team-a
    resourceVersion: "335"
    uid: 93863c18-a42e-4375-90df-c6a21064a727
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 100m
          memory: 64Mi
    nodeName: cpu-podslots
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: succeeded
    namespace: team-a
    resourceVersion: "317"
    uid: 5469cea4-05df-4082-996d-cb59414e7f37
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "4"
          memory: 8Gi
    nodeName: cpu-lifecycle
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Succeeded
- apiVersion: v1
  kind: Pod
  metadata:
    deletionGracePeriodSeconds: 30
    deletionTimestamp: "2026-12-25T11:25:27Z"
    name: terminating
    namespace: team-a
    resourceVersion: "323"
    uid: bf70e50a-bd2a-46a2-9b46-8213fe9b240a
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "2"
          memory: 2Gi
    nodeName: cpu-lifecycle
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-0
    namespace: team-a
    resourceVersion: "368"
    uid: b03c3471-d1f0-4a67-9bfb-95a7cb36c84a
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "8"
        requests:
          cpu: "96"
          memory: 800Gi
          nvidia.com/gpu: "8"
    nodeName: gpu-a11
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-done
    namespace: team-a
    resourceVersion: "376"
    uid: b68ac75f-04da-4525-9e0f-b568428afa9e
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "8"
        requests:
          cpu: "96"
          memory: 800Gi
          nvidia.com/gpu: "8"
    nodeName: gpu-a22
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Succeeded
- apiVersion: v1
  kind: Pod
  metadata:
    name: unbound-gated
    namespace: team-a
    resourceVersion: "357"
    uid: 6c30b82f-1b40-4a8c-b79d-9467a5761d7c
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "8"
        requests:
          cpu: "1"
          nvidia.com/gpu: "8"
    restartPolicy: Never
    schedulingGates:
    - name: kueue.x-k8s.io/topology
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      message: Scheduling is blocked due to non-empty scheduling gates
      reason: SchedulingGated
      status: "False"
      type: PodScheduled
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: unbound-other-scheduler
    namespace: team-a
    resourceVersion: "358"
    uid: db69a945-7cc1-490f-b0f8-639a09ff623d
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "1"
          memory: 1Gi
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: unbound-too-big
    namespace: team-a
    resourceVersion: "795"
    uid: 6a8c30be-2452-4d93-9d59-819821cad205
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "16"
        requests:
          cpu: "8"
          memory: 64Gi
          nvidia.com/gpu: "16"
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      message: '0/31 nodes are available: 1 Too many pods, 10 Insufficient cpu, 10
        Insufficient memory, 11 node(s) had untolerated taint(s), 18 Insufficient
        nvidia.com/gpu, 2 node(s) were unschedulable. no new claims to deallocate,
        preemption: 0/31 nodes are available: 31 Preemption is not helpful for scheduling.'
      observedGeneration: 1
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: web
    namespace: team-a
    resourceVersion: "325"
    uid: 2c213775-79c2-413c-a4ba-069a2258d269
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 100m
          memory: 100Mi
    nodeName: cpu-lifecycle
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: infer-1
    namespace: team-b
    resourceVersion: "372"
    uid: d968a389-cfe7-46df-a039-c3a91f1d15f1
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "1"
        requests:
          cpu: "8"
          memory: 64Gi
          nvidia.com/gpu: "1"
    nodeName: gpu-a12
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: orphan-2
    namespace: team-b
    resourceVersion: "353"
    uid: ff1414e3-156e-4d2f-ac20-f447a5fad806
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: "2"
          memory: 1Gi
    nodeName: cpu-gone
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: serve-0
    namespace: team-b
    resourceVersion: "379"
    uid: 7c08c823-aab2-4bb7-b192-12b944245a3c
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "2"
        requests:
          cpu: "16"
          memory: 128Gi
          nvidia.com/gpu: "2"
    nodeName: gpu-b11
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: serve-1
    namespace: team-b
    resourceVersion: "381"
    uid: 291f4fd8-aad1-4ea1-bccf-78c68ee226bb
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        limits:
          nvidia.com/gpu: "2"
        requests:
          cpu: "16"
          memory: 128Gi
          nvidia.com/gpu: "2"
    nodeName: gpu-b11
    restartPolicy: Never
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: web
    namespace: team-b
    resourceVersion: "327"
    uid: 2254e5f8-1fe3-48d6-a5b6-a8650f009689
  spec:
    containers:
    - image: example.invalid/app:1
      name: main
      resources:
        requests:
          cpu: 200m
          memory: 200Mi
    nodeName: cpu-lifecycle
    restartPolicy: Never
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
  status:
    phase: Running
kind: List
metadata:
  resourceVersion: ""
