"""GraphML: whole graphs, and Fluxion's GRUG recipes."""
