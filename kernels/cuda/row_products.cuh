// Matrix products inside a row program, on tensor cores. With LANES = 4 and ROWS = 2 a warp's
// values are already mma fragments, up to an order of channels that the matrix is read to match. An
// f32 product splits each operand into three bf16 terms, which keeps all 24 bits.
#pragma once

#include "kernels/cuda/row_access.cuh"

template <int BYTES> constexpr int terms = BYTES == f32 ? 3 : 1;

// Two numbers as TERMS pairs of bf16 that add up to them.
template <int TERMS> struct Pair {
    u32 term[TERMS];

    FNC_INLINE Pair() {}
    FNC_INLINE Pair(float low, float high) {
        UNROLLED(t, TERMS) {
            term[t] = pack_bf16(low, high);
            low -= unpack_bf16(term[t], 0), high -= unpack_bf16(term[t], 1);
        }
    }
    // Of the 8 x 8 matrix that the warp's pairs make.
    FNC_INLINE Pair transposed() const {
        Pair other;
        UNROLLED(t, TERMS)
            asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;"
                         : "=r"(other.term[t])
                         : "r"(term[t]));
        return other;
    }
};

template <int TERMS, int WIDTH>
FNC_INLINE Pair<TERMS> pair_at(const float (&value)[slots<WIDTH>], int pair, bool live = true) {
    float two[2];
    UNROLLED(k, 2) {
        int slot = 2 * pair + k;
        two[k] = slot < slots<WIDTH> && holds<WIDTH>(slot) && live
                     ? value[slot < slots<WIDTH> ? slot : 0]
                     : 0;
    }
    return {two[0], two[1]};
}

// Tensor cores truncate as they add, so an f32 product is summed apart, smallest terms first.
template <int TERMS> FNC_INLINE void multiply_add(float (&sum)[4], const Pair<TERMS> (&a)[4],
                                                  const Pair<TERMS> (&b)[2]) {
    float d[4];
    UNROLLED(k, 4) d[k] = TERMS == 1 ? sum[k] : 0;
    UNROLLED(smaller, TERMS)
        UNROLLED(i, TERMS - smaller) {
            int j = TERMS - 1 - smaller - i;
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, "
                         "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                         : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                         : "r"(a[0].term[i]), "r"(a[1].term[i]), "r"(a[2].term[i]),
                           "r"(a[3].term[i]), "r"(b[0].term[j]), "r"(b[1].term[j]));
        }
    UNROLLED(k, 4) sum[k] = TERMS == 1 ? d[k] : sum[k] + d[k];
}

// The channel at index `at` of the 8 x 8 matrix of a warp's pairs number `pair`; WIDTH if none.
template <int WIDTH> FNC_INLINE int channel_in_pairs(int pair, int at) {
    int slot = 2 * pair + at % 2;
    return slot < slots<WIDTH> ? min(fnc_channel_at(WIDTH, LANES, at / 2, slot), WIDTH) : WIDTH;
}

// In bf16 a block packs the fragments into shared memory once, as two terms: a weight's rounding is
// the same in every row, so it does not average out of a gradient. In f32 they are split as they
// are read.
template <int IN, int OUT, int BYTES, bool TRANSPOSED> struct Matrix {
    static constexpr int TERMS = terms<BYTES>, STEPS = (slots<IN> + 3) / 4,
                         COLUMNS = (slots<OUT> + 1) / 2;
    const float *weights;
    uint4 *packed;

    template <int COUNT> FNC_INLINE Pair<COUNT> read(int pair, int column) const {
        float two[2];
        int out = channel_in_pairs<OUT>(column, threadIdx.x % 32 / 4);
        UNROLLED(k, 2) {
            int in = channel_in_pairs<IN>(pair, 2 * lane + k);
            two[k] = in < IN && out < OUT
                         ? __ldca(weights + (TRANSPOSED ? in * OUT + out : out * IN + in))
                         : 0;
        }
        return {two[0], two[1]};
    }

    FNC_INLINE Matrix(const char *from, char *shared)
        : weights((const float *)from), packed((uint4 *)shared) {
        if (BYTES == f32) return;
        UNROLLED(round, (32 * STEPS * COLUMNS + THREADS - 1) / THREADS) {
            int i = round * THREADS + THREAD, step = i / 32 / COLUMNS, column = i / 32 % COLUMNS;
            if (step >= STEPS) continue;
            Pair<2> low = read<2>(2 * step, column), high = read<2>(2 * step + 1, column);
            packed[i] = make_uint4(low.term[0], high.term[0], low.term[1], high.term[1]);
        }
    }

    FNC_INLINE void multiply(float (&y)[2][slots<OUT>], const float (&x)[2][slots<IN>]) const {
        float sum[COLUMNS][4] = {};
        UNROLLED(step, STEPS) {
            Pair<TERMS> a[4], b[2];
            UNROLLED(k, 4) a[k] = pair_at<TERMS, IN>(x[k % 2], 2 * step + k / 2);
            UNROLLED(column, COLUMNS) {
                if constexpr (BYTES == f32) {
                    UNROLLED(k, 2) b[k] = read<TERMS>(2 * step + k, column);
                } else {
                    uint4 both = packed[(step * COLUMNS + column) * 32 + threadIdx.x % 32];
                    b[0].term[0] = both.z, b[1].term[0] = both.w;
                    multiply_add(sum[column], a, b);
                    b[0].term[0] = both.x, b[1].term[0] = both.y;
                }
                multiply_add(sum[column], a, b);
            }
        }
        UNROLLED(r, 2)
            UNROLLED(s, slots<OUT>) y[r][s] = sum[s / 2][2 * r + s % 2];
        if (OUT == 1)
            UNROLLED(r, 2) y[r][0] = __shfl_sync(~0u, y[r][0], 0, LANES);
    }
};

// The sum over rows of a' b. The rows are the product's inner dimension, so both are transposed
// first.
template <int HEIGHT, int WIDTH> struct OuterSums {
    static constexpr int BANDS = (slots<HEIGHT> + 3) / 4, COLUMNS = (slots<WIDTH> + 1) / 2;
    float sum[BANDS * COLUMNS][4] = {};

    template <int BYTES> FNC_INLINE void add(const float (&a)[2][slots<HEIGHT>],
                                             const float (&b)[2][slots<WIDTH>],
                                             const bool (&live)[2]) {
        constexpr int TERMS = terms<BYTES>;
        Pair<TERMS> left[BANDS][4], right[2];
        UNROLLED(band, BANDS)
            UNROLLED(k, 4) {
                int pair = 2 * band + k % 2;
                left[band][k] =
                    2 * pair < slots<HEIGHT>
                        ? pair_at<TERMS, HEIGHT>(a[k / 2], pair, live[k / 2]).transposed()
                        : Pair<TERMS>(0, 0);
            }
        UNROLLED(column, COLUMNS) {
            UNROLLED(r, 2) right[r] = pair_at<TERMS, WIDTH>(b[r], column).transposed();
            UNROLLED(band, BANDS) multiply_add(sum[band * COLUMNS + column], left[band], right);
        }
    }

    FNC_INLINE void store(float *part) const {
        UNROLLED(i, BANDS * COLUMNS)
            UNROLLED(k, 4) {
                int row = channel_in_pairs<HEIGHT>(i / COLUMNS * 2 + k / 2, threadIdx.x % 32 / 4);
                int column = channel_in_pairs<WIDTH>(i % COLUMNS, 2 * lane + k % 2);
                if (row < HEIGHT && column < WIDTH) part[row * WIDTH + column] = sum[i][k];
            }
    }
};
