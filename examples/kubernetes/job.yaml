# Four pods of 8 GPUs in one block, each pair of them in one sub-block.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 4
  completions: 4
  completionMode: Indexed
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: cloud.google.com/gce-topology-block
        kueue.x-k8s.io/podset-slice-required-topology: cloud.google.com/gce-topology-subblock
        kueue.x-k8s.io/podset-slice-size: "2"
    spec:
      restartPolicy: Never
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
      containers:
        - name: train
          image: example.com/train
          resources:
            limits: {nvidia.com/gpu: 8}
