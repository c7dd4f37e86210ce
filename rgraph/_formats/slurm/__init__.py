"""Slurm's configuration: slurm.conf, with the gres.conf and the topology file beside it."""
