// Weighted sums of a sparse map's source rows, COUNT entries at a time. The threads that hold a row
// share its entries out, so that each is loaded and turned into an address only once.
#pragma once

#include "kernels/cuda/row_access.cuh"

template <int COUNT> constexpr int sharers = COUNT < LANES ? COUNT : LANES;

template <int COUNT> struct Entries {
    static constexpr int OWN = COUNT / sharers<COUNT>;

    uint2 own[OWN];

    // Entries at, at + stride... as far as `end`; past it they have no weight.
    FNC_INLINE void find(const char *entries, u32 at, u32 stride, u32 end) {
        UNROLLED(i, OWN) {
            u32 index = at + (i * sharers<COUNT> + lane % sharers<COUNT>)*stride;
            own[i] = {};
            if (index < end) own[i] = __ldg((const uint2 *)entries + index);
        }
    }
};

// What an entry with no weight reads, which takes fewer instructions than not reading.
__device__ uint4 row_of_zeros[256];

template <int WIDTH, int BYTES, int COUNT> struct Terms {
    static constexpr int SHARERS = sharers<COUNT>, OWN = COUNT / SHARERS;
    static_assert(WIDTH * BYTES <= sizeof row_of_zeros);
    u64 address[OWN];
    float weight[OWN];

    FNC_INLINE void locate(const Entries<COUNT> &entries, char *const *sources) {
        UNROLLED(i, OWN) {
            u32 from = entries.own[i].x;
            weight[i] = __uint_as_float(entries.own[i].y);
            asm("mad.wide.u32 %0, %1, %2, %3;"
                : "=l"(address[i])
                : "r"(from & FNC_ROW_MASK), "n"(WIDTH * BYTES), "l"(sources[from >> FNC_ROW_BITS]));
            if (!entries.own[i].y) address[i] = u64(row_of_zeros);
        }
    }

    template <class T> static FNC_INLINE T shared(const T (&own)[OWN], int k) {
        return SHARERS == 1 ? own[k] : __shfl_sync(~0u, own[k / SHARERS], k % SHARERS, SHARERS);
    }
    FNC_INLINE void load(Stored<WIDTH, BYTES> &row, int k) const {
        row.load((const char *)shared(address, k), 0);
    }
    FNC_INLINE void add(float (&sum)[slots<WIDTH>], const Stored<WIDTH, BYTES> &row, int k) const {
        float factor = shared(weight, k);
        UNROLLED(s, slots<WIDTH>) sum[s] = fmaf(factor, row[s], sum[s]);
    }
};

// `most` is the same for the whole warp, and terms from that one on may be skipped. Every load is
// in flight before the first is added.
template <int FIRST = 0, int WIDTH, int BYTES, int COUNT, int HEIGHT>
FNC_INLINE void add_terms(float (&sum)[HEIGHT][slots<WIDTH>],
                          const Terms<WIDTH, BYTES, COUNT> (&terms)[HEIGHT], int most) {
    constexpr int END = FIRST ? 2 * FIRST : 1;
    Stored<WIDTH, BYTES> rows[END - FIRST][HEIGHT];
    UNROLLED(k, END - FIRST)
        UNROLLED(r, HEIGHT) terms[r].load(rows[k][r], FIRST + k);
    if constexpr (END < COUNT)
        if (most > END) add_terms<END>(sum, terms, most);
    UNROLLED(k, END - FIRST)
        UNROLLED(r, HEIGHT) terms[r].add(sum[r], rows[k][r], FIRST + k);
}
