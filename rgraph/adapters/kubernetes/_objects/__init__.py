"""Kubernetes' nodes and pods: reading them, and keeping an engine in step with them."""
