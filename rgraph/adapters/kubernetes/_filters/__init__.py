"""kube-scheduler's filters: what a pod asks of a node, and what keeps it off one."""
