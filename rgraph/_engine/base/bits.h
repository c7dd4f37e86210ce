/* Word, block and memory primitives. Each has a plain C form; RGRAPH_PORTABLE selects those. */
#ifndef RGRAPH_BITS_H
#define RGRAPH_BITS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__linux__) && !defined(RGRAPH_PORTABLE)
#include <sys/mman.h>
#include <unistd.h>
#endif

#define RG_FANOUT 32

#if defined(__SSE2__) && !defined(RGRAPH_PORTABLE)
#define RG_SSE2 1
#include <emmintrin.h>
#endif

/* Without -march, the builtin is a library call on x86-64, and a function that is compiled for the
   instruction can't be inlined. So the instruction is written out, behind a test of the processor. */
#if defined(__x86_64__) && defined(__GNUC__) && !defined(RGRAPH_PORTABLE)
#define RG_ASK_FOR_POPCNT 1
static int rg_has_popcnt;
__attribute__((constructor)) static void rg_ask_processor(void) {
    __builtin_cpu_init();
    rg_has_popcnt = __builtin_cpu_supports("popcnt");
}
#endif

static inline int rg_popcount(uint64_t x) {
#ifdef RG_ASK_FOR_POPCNT
    if (__builtin_expect(rg_has_popcnt, 1)) {
        __asm__ volatile("popcnt %0, %0" : "+r"(x) : : "cc");
        return (int)x;
    }
#endif
    x -= (x >> 1) & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + ((x >> 2) & 0x3333333333333333u);
    return (int)((((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u) >> 56);
}

/* The positions of the lowest and the highest set bit. `x` is not 0. */
#if defined(__GNUC__) && !defined(RGRAPH_PORTABLE)
static inline int rg_lowest(uint64_t x) { return __builtin_ctzll(x); }
static inline int rg_highest(uint64_t x) { return 63 - __builtin_clzll(x); }
#else
static inline int rg_lowest(uint64_t x) { return rg_popcount(~x & (x - 1)); }
static inline int rg_highest(uint64_t x) {
    for (int shift = 1; shift < 64; shift *= 2) x |= x >> shift;
    return rg_popcount(x) - 1;
}
#endif

/* Bit i is set if values[i] >= floor, for one block of values. `floor` is positive. */
static inline uint32_t rg_at_least(const int16_t *values, int16_t floor) {
#ifdef RG_SSE2
    const __m128i *v = (const __m128i *)values, below = _mm_set1_epi16((int16_t)(floor - 1));
    uint32_t mask = 0;
    for (int half = 0; half < 2; half++) {
        __m128i a = _mm_cmpgt_epi16(_mm_loadu_si128(v + 2 * half), below);
        __m128i b = _mm_cmpgt_epi16(_mm_loadu_si128(v + 2 * half + 1), below);
        mask |= (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(a, b)) << (16 * half);
    }
    return mask;
#else
    uint32_t mask = 0;
    for (int i = 0; i < RG_FANOUT; i++) mask |= (uint32_t)(values[i] >= floor) << i;
    return mask;
#endif
}

/* The largest of one block of values, none of them negative. Compilers vectorise this. */
static inline int16_t rg_largest(const int16_t *values) {
    int16_t most = 0;
    for (int i = 0; i < RG_FANOUT; i++) most = values[i] > most ? values[i] : most;
    return most;
}

#if defined(MADV_HUGEPAGE) && defined(MADV_POPULATE_WRITE)
static inline void rg_advise(void *memory, size_t size, int advice) {
    const size_t head = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)memory - head, size + head, advice);
}
#else
#define rg_advise(memory, size, advice) ((void)(memory))
#endif

/* Ask for a whole array to be in large pages. A search that jumps about in small ones spends much
   of its time on the page tables. It is only advice. */
static inline void rg_will_roam(void *array, size_t size) {
    if (size >= (1 << 22)) rg_advise(array, size, MADV_HUGEPAGE);
}

/* Ask for new memory that is about to be filled to be mapped at once. A fault for each page made
   copying a 16,384-node graph several times slower. */
static inline void rg_will_fill(void *memory, size_t size) {
    if (size >= (1 << 18)) rg_advise(memory, size, MADV_POPULATE_WRITE);
}

/* Set memory from the heap to zero. Whole pages of a large range are given back to the system
   instead, which reads them as zero, so that they take no memory until they are written. */
static inline void rg_clear(char *memory, size_t size) {
#if defined(__linux__) && defined(MADV_DONTNEED) && !defined(RGRAPH_PORTABLE)
    if (size >= (1 << 22)) {
        const size_t page = (size_t)sysconf(_SC_PAGESIZE);
        const size_t head = -(uintptr_t)memory % page, pages = (size - head) / page * page;
        if (madvise(memory + head, pages, MADV_DONTNEED) == 0) {
            memset(memory, 0, head);
            memory += head + pages;
            size -= head + pages;
        }
    }
#endif
    memset(memory, 0, size);
}

#endif
