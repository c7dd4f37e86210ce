# Operations on words and on blocks of FANOUT values, and hints about memory. bits.h explains each,
# and has its forms for each kind of processor.

from libc.stdint cimport int16_t, uint32_t, uint64_t


cdef extern from "bits.h" nogil:
    enum:
        FANOUT "RG_FANOUT"

    int popcount "rg_popcount" (uint64_t bits)
    int lowest "rg_lowest" (uint64_t bits)  # the position of a set bit; `bits` must not be 0
    int highest "rg_highest" (uint64_t bits)  # `bits` must not be 0
    uint32_t at_least "rg_at_least" (const int16_t* values, int16_t floor)
    int16_t largest "rg_largest" (const int16_t* values)
    void will_roam "rg_will_roam" (void* array, size_t size)
    void will_fill "rg_will_fill" (void* memory, size_t size)
    void clear_memory "rg_clear" (char* memory, size_t size)


cdef inline uint64_t bit_at(int position) noexcept:
    return (<uint64_t>1) << position
