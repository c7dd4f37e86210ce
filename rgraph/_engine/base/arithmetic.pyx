# Arithmetic on counts, which stops at UNLIMITED instead of overflowing; and hashing.

from libc.stdint cimport int64_t, uint64_t

from rgraph._terms import MAX_COUNT

cdef int64_t UNLIMITED = MAX_COUNT


cdef inline int64_t times(int64_t a, int64_t b) noexcept:
    """The product, or UNLIMITED if that is less. `b` must be positive."""
    return UNLIMITED if a > UNLIMITED // b else a * b


cdef inline int64_t divided_up(int64_t a, int64_t b) noexcept:
    """The quotient, rounded up. `a` must not be negative, and `b` must be positive."""
    return a // b + (a % b != 0)


cdef inline int64_t plus(int64_t a, int64_t b) noexcept:
    """The sum, or UNLIMITED if that is less."""
    return UNLIMITED if a > UNLIMITED - b else a + b


cdef inline uint64_t mixed(uint64_t state, uint64_t value) noexcept:
    """Stir a value into a hash, with the constants of SplitMix64. `state` is 0 or a hash."""
    state = (state ^ value) + 0x9E3779B97F4A7C15ULL
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ state >> 27) * 0x94D049BB133111EBULL
    return state ^ state >> 31
