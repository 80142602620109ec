// Adds the copies of each term, in an order that depends only on their number.
#include "kernels/portable.h"

// A thread takes EACH elements that lie STRIDE apart, and every SHARERS-th copy.
template <int EACH, int STRIDE, class Element> FNC_INLINE void
add_copies(float (&sum)[EACH], const FncTotalBlock &block, const Element *at, int copies) {
    constexpr int SHARERS = THREADS / STRIDE;
#pragma unroll 4
    for (int copy = THREAD / STRIDE; copy < copies; copy += SHARERS)
#pragma unroll
        for (int k = 0; k < EACH; k++) {
            int i = block.first + THREAD % STRIDE + k * STRIDE;
            unsigned bits = i < block.end ? __ldg(at + size_t(copy) * block.size + i) : 0;
            sum[k] += __uint_as_float(bits << 8 * (4 - sizeof(Element)));
        }
}

template <int EACH, int STRIDE>
FNC_INLINE void add_terms(float (&sum)[EACH], const FncTotalBlock &block) {
    for (int t = 0; t < block.term_count; t++) {
        FncTerm term = block.terms[t];
        if (term.bf16)
            add_copies<EACH, STRIDE>(sum, block, (const unsigned short *)term.at, term.copies);
        else
            add_copies<EACH, STRIDE>(sum, block, (const unsigned *)term.at, term.copies);
    }
}

KERNEL(FncTotalArgs) {
    FncTotalBlock block = args.blocks[BLOCK];
    if (block.end - block.first > FNC_TOTAL_NARROW) {
        float sum[FNC_TOTAL_WIDE / THREADS] = {};
        add_terms<FNC_TOTAL_WIDE / THREADS, THREADS>(sum, block);
#pragma unroll
        for (int k = 0; k < FNC_TOTAL_WIDE / THREADS; k++)
            if (block.first + THREAD + k * THREADS < block.end)
                block.out[block.first + THREAD + k * THREADS] = sum[k];
        return;
    }
    __shared__ float by_warp[THREADS / 32][FNC_TOTAL_NARROW];
    float sum[FNC_TOTAL_NARROW / 32] = {}, all = 0;
    add_terms<FNC_TOTAL_NARROW / 32, 32>(sum, block);
#pragma unroll
    for (int k = 0; k < FNC_TOTAL_NARROW / 32; k++)
        by_warp[THREAD / 32][THREAD % 32 + 32 * k] = sum[k];
    __syncthreads();
    if (block.first + THREAD >= block.end) return;
    for (int warp = 0; warp < THREADS / 32; warp++) all += by_warp[warp][THREAD];
    block.out[block.first + THREAD] = all;
}
