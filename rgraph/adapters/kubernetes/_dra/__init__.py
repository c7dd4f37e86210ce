"""Dynamic resource allocation: devices, the claims that hold them, and whether more fit."""
