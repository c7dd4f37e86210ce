"""Kubernetes: reading its objects, mirroring them in a graph, placing its workloads, watching."""
