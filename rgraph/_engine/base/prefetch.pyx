# A hint that memory is about to be read.

cdef extern from * nogil:
    """
    #if defined(__GNUC__) && !defined(RGRAPH_PORTABLE)
    #define rg_will_read(address) __builtin_prefetch(address)
    #else
    #define rg_will_read(address) ((void)(address))
    #endif
    """
    void will_read "rg_will_read" (const void* address)
