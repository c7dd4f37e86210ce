"""The JSON Graph Format, as Fluxion writes it (Flux RFC 40)."""
