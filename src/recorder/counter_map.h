/* Which slots of an arena hold counts: a bit for each, and so a byte for each unit. Most are empty,
 * and which those are is hard to predict, so they are sorted out without a branch. */
#ifndef FINEGRIND_RECORDER_COUNTER_MAP_H
#define FINEGRIND_RECORDER_COUNTER_MAP_H

#include "protocol/tree.h"

#if defined(__SSE2__)
#include <emmintrin.h>

/* Packing saturates, so it keeps of each half slot the sign, and whether it is 0. */
static inline uint8_t counter_map_of_unit(const union recording_slot *slots)
{
    const __m128i *pairs = (const __m128i *)slots;
    __m128i narrow =
        _mm_packs_epi16(_mm_packs_epi32(pairs[0], pairs[1]), _mm_packs_epi32(pairs[2], pairs[3]));
    __m128i positive = _mm_cmpgt_epi16(narrow, _mm_setzero_si128());
    return (uint8_t)_mm_movemask_epi8(_mm_packs_epi16(positive, positive));
}

#elif defined(__aarch64__)
#include <arm_neon.h>

static inline uint8_t counter_map_of_unit(const union recording_slot *slots)
{
    int64x2x4_t pairs = vld1q_s64_x4((const int64_t *)slots);
    int16x8_t narrow =
        vqmovn_high_s32(vqmovn_s32(vqmovn_high_s64(vqmovn_s64(pairs.val[0]), pairs.val[1])),
                        vqmovn_high_s64(vqmovn_s64(pairs.val[2]), pairs.val[3]));
    return (uint8_t)vaddvq_u16(vcgtzq_s16(narrow) & (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128});
}

#else

static inline uint8_t counter_map_of_unit(const union recording_slot *slots)
{
    unsigned bits = 0;
    for (unsigned i = 0; i < NODE_UNIT_BYTES / sizeof *slots; i++)
        bits |= (unsigned)((int64_t)slots[i].count > 0) << i;
    return (uint8_t)bits;
}

#endif
#endif
