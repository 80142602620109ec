// Rows in registers, and their way to and from memory. A row is spread over LANES neighbouring
// threads as kernels/args.h lays out, so that loads and stores are wide and coalesced.
#pragma once

#include "ir/entry.h"
#include "kernels/portable.h"

typedef unsigned int u32;
typedef unsigned long long u64;

constexpr int f32 = 4, bf16 = 2;   // bytes
constexpr int GROUPS = 32 / LANES; // rows that a warp holds side by side

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define lane int(threadIdx.x % LANES)

template <int WIDTH> constexpr int slots = fnc_slots(WIDTH, LANES);
template <int WIDTH> FNC_INLINE int channel(int slot) {
    return fnc_channel_at(WIDTH, LANES, lane, slot);
}
template <int WIDTH> FNC_INLINE bool holds(int slot) {
    return (slot + 1) * LANES <= WIDTH || channel<WIDTH>(slot) < WIDTH;
}

FNC_INLINE u32 pack_bf16(float low, float high) {
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}
FNC_INLINE float unpack_bf16(u32 pair, int half) {
    return __uint_as_float(half ? pair & 0xffff0000u : pair << 16);
}

// Into the L2 cache. Both arguments are multiples of 16.
FNC_INLINE void prefetch_bytes(const char *first, int count) {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(count));
#endif
}

// A thread's part of a row, as stored. Converting it later lets several loads be in flight.
template <int WIDTH, int BYTES> struct Stored {
    static constexpr int RUN_BYTES = fnc_run(WIDTH, LANES) * BYTES,
                         PIECE = RUN_BYTES < 16 ? RUN_BYTES : 16;
    static constexpr int PIECES = slots<WIDTH> * BYTES / PIECE, WORDS = (PIECE + 3) / 4;
    static constexpr bool PAIRED = BYTES == bf16 && PIECE > 2;
    u32 word[PIECES * WORDS] = {};

    // Where it is sure to fit, an index has 32 bits, and one instruction makes an address of it.
    static FNC_INLINE char *address(const char *base, u32 row, int piece) {
        constexpr u32 PER_ROW = WIDTH * BYTES / PIECE;
        u32 own = WIDTH == 1 ? 0 : lane * (RUN_BYTES / PIECE);
        size_t index = PER_ROW <= 1 << (32 - FNC_ROW_BITS) ? size_t(row * PER_ROW + own)
                                                           : size_t(row) * PER_ROW + own;
        return (char *)base + index * PIECE +
               fnc_channel_at(WIDTH, LANES, 0, piece * PIECE / BYTES) * BYTES;
    }

    template <bool IN_LOOP = true> FNC_INLINE void load(const char *base, u32 row) {
        auto read = [](auto *at) { return IN_LOOP ? __ldg(at) : __ldca(at); }; // see order.cuh
        UNROLLED(i, PIECES) {
            if (WIDTH > 1 && !holds<WIDTH>(i * PIECE / BYTES)) continue;
            const char *at = address(base, row, i);
            u32 *w = word + i * WORDS;
            if constexpr (PIECE == 16) {
                uint4 v = read((const uint4 *)at);
                w[0] = v.x, w[1] = v.y, w[2] = v.z, w[3] = v.w;
            } else if constexpr (PIECE == 8) {
                uint2 v = read((const uint2 *)at);
                w[0] = v.x, w[1] = v.y;
            } else {
                w[0] = PIECE == 4 ? read((const u32 *)at) : read((const unsigned short *)at);
            }
        }
    }

    FNC_INLINE float operator[](int slot) const {
        return BYTES == f32 ? __uint_as_float(word[slot])
               : PAIRED     ? unpack_bf16(word[slot / 2], slot % 2)
                            : unpack_bf16(word[slot], 0);
    }

    static FNC_INLINE void store(char *base, u32 row, const float (&value)[slots<WIDTH>]) {
        UNROLLED(i, PIECES) {
            if (!holds<WIDTH>(i * PIECE / BYTES)) continue;
            char *at = address(base, row, i);
            const float *v = value + i * PIECE / BYTES;
            u32 w[WORDS];
            UNROLLED(k, WORDS)
                w[k] = BYTES == f32 ? __float_as_uint(v[k])
                       : PAIRED     ? pack_bf16(v[2 * k], v[2 * k + 1])
                                    : to_bf16(v[k]);
            if constexpr (PIECE == 16)
                __stwb((uint4 *)at, make_uint4(w[0], w[1], w[2], w[3]));
            else if constexpr (PIECE == 8)
                __stwb((uint2 *)at, make_uint2(w[0], w[1]));
            else if constexpr (PIECE == 4)
                __stwb((u32 *)at, w[0]);
            else
                __stwb((unsigned short *)at, (unsigned short)w[0]);
        }
    }
};

template <int WIDTH, int BYTES, bool IN_LOOP = true>
FNC_INLINE void load_row(float (&value)[slots<WIDTH>], const char *base, u32 row) {
    Stored<WIDTH, BYTES> stored;
    stored.template load<IN_LOOP>(base, row);
    UNROLLED(s, slots<WIDTH>) value[s] = stored[s];
}

// Over the rows that a warp holds side by side.
template <int COUNT> FNC_INLINE void sum_groups(float (&value)[COUNT]) {
#pragma unroll
    for (int step = LANES; step < 32; step *= 2)
        UNROLLED(s, COUNT) value[s] += __shfl_xor_sync(~0u, value[s], step);
}
