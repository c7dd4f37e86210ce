# A hint that memory is about to be read.

cdef extern from * nogil:
    """
    #if defined(__GNUC__) && !defined(RGRAPH_PORTABLE)
    /* The empty statement keeps GCC from dropping a function that does nothing but give hints. */
    #define rg_will_read(address) ({ __builtin_prefetch(address); __asm__ volatile(""); })
    #else
    #define rg_will_read(address) ((void)(address))
    #endif
    """
    void will_read "rg_will_read" (const void* address)
