"""Places a workload on a Kubernetes cluster as Kueue would."""
