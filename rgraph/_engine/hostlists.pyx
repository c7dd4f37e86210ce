# Hostlist: an immutable, ordered list of names, in the text form of Flux RFC 29.
