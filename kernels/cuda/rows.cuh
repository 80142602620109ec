// The CUDA dialect of row programs. A thread holds its part of ROWS rows, and the warps of a grid
// that fits the GPU at once take rows in turn.
#pragma once

#include "kernels/cuda/row_products.cuh"
#include "kernels/cuda/terms.cuh"

struct Args {
    long long rows;
    char *slot[SLOTS];
};

extern __shared__ __align__(1024) char shared_memory[];

constexpr int BLOCK_ROWS = THREADS / LANES * ROWS;
FNC_INLINE u32 warp_offset() { return threadIdx.x / 32 * (ROWS * GROUPS); }

// Past the end a thread repeats the last row, so that only stores and sums need a guard.
struct Rows {
    u32 row[ROWS];
    bool live[ROWS];

    FNC_INLINE bool take(u32 first, u32 count) {
        UNROLLED(r, ROWS) {
            u32 own = first + warp_offset() + threadIdx.x % 32 / LANES + r * GROUPS;
            row[r] = min(own, count - 1);
            live[r] = own < count;
        }
        return first < count;
    }
};

#define ROW_KERNEL BOUNDED_KERNEL(Args, THREADS, FEWEST_BLOCKS)
#define EACH_ROW_OF_BLOCK                                                                          \
    __syncthreads();                                                                               \
    Rows at;                                                                                       \
    _Pragma("unroll 1") for (u32 first = blockIdx.x * BLOCK_ROWS; at.take(first, args.rows);       \
                             first += gridDim.x * BLOCK_ROWS)

#define EACH(rows, width)                                                                          \
    UNROLLED(r, rows)                                                                              \
        UNROLLED(s, slots<width>)
#define VALUE(name, rows, width) float name[rows][slots<width>]
#define CHANNEL(width) channel<width>(s)

#define LOAD(value, width, bytes, from)                                                            \
    UNROLLED(r, ROWS) load_row<width, bytes>(value[r], args.slot[from], at.row[r])
#define LOAD_UNIFORM(value, width, bytes, from)                                                    \
    load_row<width, bytes, false>(value[0], args.slot[from], 0)
#define STORE(value, width, bytes, to)                                                             \
    UNROLLED(r, ROWS)                                                                              \
        if (at.live[r]) Stored<width, bytes>::store(args.slot[to], at.row[r], value[r])

template <int WIDTH, int BYTES> FNC_INLINE void
add_parts(float (&sum)[slots<WIDTH>], const char *base, size_t parts, size_t rows, u32 row) {
    load_row<WIDTH, BYTES>(sum, base, row);
    if (parts == 1) return;
    Stored<WIDTH, BYTES> more[FNC_MOST_PARTS - 1];
    UNROLLED(k, FNC_MOST_PARTS - 1)
        if (k + 1 < parts) more[k].load(base + (k + 1) * rows * (WIDTH * BYTES), row);
    UNROLLED(k, FNC_MOST_PARTS - 1)
        UNROLLED(s, slots<WIDTH>) sum[s] += more[k][s];
}
#define ADD_PARTS(value, width, bytes, from)                                                       \
    UNROLLED(r, ROWS)                                                                              \
    add_parts<width, bytes>(value[r], args.slot[(from) + 1], size_t(args.slot[from]), args.rows,   \
                            at.row[r])

// What a later turn of the loop will load is sent for early, into the L2 cache.

FNC_INLINE u32 turns_later(u32 first, int turns) { return first + turns * gridDim.x * BLOCK_ROWS; }

FNC_INLINE void prefetch_rows(const char *base, int row_bytes, u32 first, u32 count) {
    if (THREAD == 0 && turns_later(first, 2) + BLOCK_ROWS <= count)
        prefetch_bytes(base + size_t(turns_later(first, 2)) * row_bytes, BLOCK_ROWS * row_bytes);
}
#define PREFETCH(width, bytes, from)                                                               \
    prefetch_rows(args.slot[from], (width) * (bytes), first, args.rows)

FNC_INLINE float from_lane(float value, int source) {
    return __shfl_sync(~0u, value, source, LANES);
}
FNC_INLINE float on_lanes(u32 mask, float value, float otherwise) {
    return mask >> lane & 1 ? value : otherwise;
}

template <int WIDTH> FNC_INLINE float channel_sum(const float (&value)[slots<WIDTH>]) {
    float sum = holds<WIDTH>(0) ? value[0] : 0;
    UNROLLED(s, slots<WIDTH> - 1) sum += holds<WIDTH>(s + 1) ? value[s + 1] : 0;
#pragma unroll
    for (int step = 1; step < LANES; step *= 2) sum += __shfl_xor_sync(~0u, sum, step);
    return sum;
}
#define CHANNEL_SUM(value, width) channel_sum<width>(value[r])

// A gather is a chain of three loads: a row's span of entries, those, and the rows that they name.
// The first two are made in earlier turns of the loop. `slot` holds starts, entries and sources.
template <int WIDTH, int BYTES, int USUAL> struct Gather {
    static constexpr int SIZE = slots<WIDTH> * BYTES * ROWS * FEWEST_BLOCKS,
                         COUNT = USUAL == 1 || SIZE > 64   ? 1
                                 : USUAL == 2 || SIZE > 32 ? 2
                                                           : 4;
    struct Span {
        u32 begin, end;
    } spans[ROWS], next_spans[ROWS];
    Entries<COUNT> entries[ROWS];

    FNC_INLINE void find_spans(char *const *slot, u32 first, u32 count) {
        Rows later;
        later.take(first, count);
        UNROLLED(r, ROWS) {
            const u32 *start = (const u32 *)slot[0] + later.row[r];
            next_spans[r] = {__ldg(start), __ldg(start + 1)};
        }
    }

    FNC_INLINE void advance(char *const *slot, u32 first_after_next, u32 count) {
        UNROLLED(r, ROWS) {
            spans[r] = next_spans[r];
            entries[r].find(slot[1], spans[r].begin, 1, spans[r].end);
        }
        find_spans(slot, first_after_next, count);
    }

    FNC_INLINE Gather(char *const *slot, u32 count) {
        find_spans(slot, blockIdx.x * BLOCK_ROWS, count);
        advance(slot, turns_later(blockIdx.x * BLOCK_ROWS, 1), count);
    }

    FNC_INLINE void take(float (&sum)[ROWS][slots<WIDTH>], char *const *slot, u32 first,
                         u32 count) {
        Gather now = *this;
        u32 longest = 0;
        UNROLLED(r, ROWS) longest = max(longest, spans[r].end - spans[r].begin);
        advance(slot, turns_later(first, 2), count);
        EACH(ROWS, WIDTH) sum[r][s] = 0;
#pragma unroll 1
        for (int left = __reduce_max_sync(~0u, longest); left > 0; left -= COUNT) {
            Terms<WIDTH, BYTES, COUNT> terms[ROWS];
            UNROLLED(r, ROWS) terms[r].locate(now.entries[r], slot + 2);
            if (left > COUNT)
                UNROLLED(r, ROWS)
                    now.entries[r].find(slot[1], now.spans[r].begin += COUNT, 1, now.spans[r].end);
            add_terms(sum, terms, left);
        }
    }
};
#define START_GATHER(name, width, bytes, usual, from)                                              \
    Gather<width, bytes, usual> name(args.slot + (from), args.rows)
#define GATHER(value, name, width, bytes, from)                                                    \
    name.take(value, args.slot + (from), first, args.rows)

#define MATRIX(name, in, out, bytes, transposed, from, offset)                                     \
    Matrix<in, out, bytes, transposed> name(args.slot[from], shared_memory + (offset))
#define MATMUL(product, value, matrix, in, out) matrix.multiply(product, value)

// Each warp in turn adds the sums so far to its own. True on the last, which then holds the
// block's.
template <int COUNT> FNC_INLINE bool sum_warps(float *sum) {
    float *so_far = (float *)shared_memory + threadIdx.x % 32;
#pragma unroll 1
    for (int warp = 0; warp < THREADS / 32; warp++) {
        __syncthreads();
        if (warp == THREAD / 32)
            UNROLLED(i, COUNT) so_far[32 * i] = sum[i] += warp ? so_far[32 * i] : 0;
    }
    return THREAD >= THREADS - 32;
}

#define SUMS(name, width) float name[slots<width>] = {}
#define ADD_ROWS(name, value, width)                                                               \
    EACH(ROWS, width)                                                                              \
        if (at.live[r]) name[s] += value[r][s]
#define STORE_SUMS(name, width, to)                                                                \
    sum_groups(name);                                                                              \
    if (sum_warps<slots<width>>(name) && THREAD % 32 < LANES)                                      \
    Stored<width, f32>::store(args.slot[to], blockIdx.x, name)

#define OUTER_SUMS(name, height, width) OuterSums<height, width> name
#define ADD_OUTER(name, a, b, height, width, bytes) name.add<bytes>(a, b, at.live)
#define STORE_OUTER(name, height, width, to)                                                       \
    if (sum_warps<sizeof name.sum / sizeof(float)>(name.sum[0]))                                   \
    name.store((float *)args.slot[to] + BLOCK * ((height) * (width)))
