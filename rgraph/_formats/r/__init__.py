"""R version 1 (Flux RFC 20), and the topologies that it carries."""
