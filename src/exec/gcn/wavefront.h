// What a wavefront holds beside its vector registers.
#ifndef EXEC_GCN_WAVEFRONT_H
#define EXEC_GCN_WAVEFRONT_H

#include "exec/gcn/gcn.h"

// The bits of a buffer's descriptor, in its second and fourth words, that make it scratch.
#define BUFFER_SWIZZLES 0x80000000U
#define BUFFER_ADDS_LANE 0x00800000U

enum { MOST_IN_FLIGHT = 16 }; // vector accesses, by the size of vmcnt

// A load that was done as it issued, while others were in flight.
typedef struct {
    uint32_t serial;
    uint8_t first, count; // registers
    SimtlabLanes lanes;
} EarlyLoad;

typedef struct {
    _Alignas(HOST_LINE) uint32_t rows[GCN_OWN_ROWS * GCN_LANES]; // its warp's `constants`
    uint32_t scalars[GCN_SCALARS];
    uint32_t mode;
    uint32_t accesses, latest_early; // serial numbers
    EarlyLoad early[MOST_IN_FLIGHT];
} Wavefront;

static inline Wavefront *wavefront_of(const Warp *warp)
{
    return (Wavefront *)warp->constants;
}

static inline uint64_t scalar_pair(const Warp *warp, unsigned first)
{
    const uint32_t *scalars = wavefront_of(warp)->scalars;
    return scalars[first] | (uint64_t)scalars[first + 1] << 32;
}

// Of one or two words, and not extended.
static inline uint64_t scalar_source(const Warp *warp, const GcnOperand *source)
{
    if (source->kind == GCN_SCALAR)
        return source->words == 2 ? scalar_pair(warp, source->index)
                                  : wavefront_of(warp)->scalars[source->index];
    return source->kind == GCN_STATUS ? gcn_scalar(warp, source->index) : source->value;
}

// Of v_readlane_b32, v_readfirstlane_b32 or v_writelane_b32.
static inline unsigned chosen_lane(const Warp *warp, const GcnForm *form)
{
    if (form->row->operation != GCN_READ_FIRST_LANE)
        return scalar_source(warp, &form->sources[1]) % GCN_LANES;
    return gcn_exec_mask(warp) ? simtlab_first(gcn_exec_mask(warp)) : 0;
}

// After any change to VCC or EXEC.
static inline void refresh_guards(Warp *warp)
{
    warp->predicates[GCN_ENABLED] = scalar_pair(warp, GCN_EXEC);
    warp->predicates[GCN_ANY_EXEC] = warp->predicates[GCN_ENABLED] ? ALL_TRUE : 0;
    warp->predicates[GCN_ANY_VCC] = scalar_pair(warp, GCN_VCC) ? ALL_TRUE : 0;
}

static inline void set_scalars(Warp *warp, unsigned first, unsigned words, uint64_t value)
{
    uint32_t *scalars = wavefront_of(warp)->scalars;
    scalars[first] = (uint32_t)value;
    if (words == 2)
        scalars[first + 1] = (uint32_t)(value >> 32);
    if (first >= GCN_VCC)
        refresh_guards(warp);
}

static inline uint64_t reversed_bits(uint64_t bits)
{
    bits = (bits >> 1 & 0x5555555555555555U) | (bits & 0x5555555555555555U) << 1;
    bits = (bits >> 2 & 0x3333333333333333U) | (bits & 0x3333333333333333U) << 2;
    bits = (bits >> 4 & 0x0f0f0f0f0f0f0f0fU) | (bits & 0x0f0f0f0f0f0f0f0fU) << 4;
    return __builtin_bswap64(bits);
}

#endif
