"""Sources that report their whole state at once, Ray and HTCondor: reading, polling, mirroring."""
