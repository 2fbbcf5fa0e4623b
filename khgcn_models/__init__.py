"""Parsing, graphs, the KHGCN and ETESA networks, training, scoring and the bundle format."""
