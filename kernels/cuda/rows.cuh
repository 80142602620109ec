// The CUDA dialect of row programs. A thread holds its part of ROWS rows, and the warps of a grid
// that fits the GPU at once take rows in turn.
#pragma once

#include "kernels/cuda/row_products.cuh"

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

#define ROW_KERNEL                                                                                 \
    extern "C" __global__ void __launch_bounds__(THREADS, FEWEST_BLOCKS)                           \
        kernel(const __grid_constant__ Args args)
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
#define LOAD_UNIFORM(value, width, bytes, from) load_row<width, bytes>(value[0], args.slot[from], 0)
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
#if __CUDA_ARCH__ >= 900
    if (THREAD == 0 && turns_later(first, 2) + BLOCK_ROWS <= count)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(
                         base + size_t(turns_later(first, 2)) * row_bytes),
                     "r"(BLOCK_ROWS * row_bytes));
#endif
}
#define PREFETCH(width, bytes, from)                                                               \
    prefetch_rows(args.slot[from], (width) * (bytes), first, args.rows)

// A gather is a chain of three loads. Each turn takes one link of it for the rows of three later
// turns.
struct Scout {
    u32 begin = 0, end = 0, from = ~0u;

    FNC_INLINE void advance(char *const *slot, int row_bytes, u32 first, u32 count) {
        if (from != ~0u)
            for (int at = 0; at < row_bytes; at += 64)
                asm volatile(
                    "prefetch.global.L2 [%0];" ::"l"(slot[2 + (from >> FNC_ROW_BITS)] +
                                                     size_t(from & FNC_ROW_MASK) * row_bytes + at));
        u32 entry = begin + THREAD % 32 * (end - begin > 32 ? 4 : 1),
            later = min(turns_later(first, 3) + warp_offset(), count);
        from = entry < end ? __ldg((const u32 *)slot[1] + 2 * size_t(entry)) : ~0u;
        begin = __ldg((const u32 *)slot[0] + later);
        end = __ldg((const u32 *)slot[0] + min(later + ROWS * GROUPS, count));
    }
};
#define SCOUT(name) Scout name
#define PREFETCH_GATHER(name, width, bytes, from)                                                  \
    name.advance(args.slot + (from), (width) * (bytes), first, args.rows)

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

struct Entries {
    u32 begin[ROWS], end[ROWS];

    FNC_INLINE Entries(const char *starts, const Rows &at) {
        UNROLLED(r, ROWS)
            begin[r] = __ldg((const u32 *)starts + at.row[r]),
            end[r] = __ldg((const u32 *)starts + at.row[r] + 1);
    }

    // `slot` holds the entries, then the sources. Loads are issued in batches, as each waits for
    // the last.
    template <int WIDTH, int BYTES>
    FNC_INLINE void gather(float (&sum)[ROWS][slots<WIDTH>], char *const *slot) const {
        constexpr int BATCH =
            slots<WIDTH> * BYTES * ROWS > 64 ? 1 : (FEWEST_BLOCKS > 1 ? 2 : 4) / ROWS;
        u32 longest = 0;
        EACH(ROWS, WIDTH) sum[r][s] = 0;
        UNROLLED(r, ROWS) longest = max(longest, end[r] - begin[r]);
        longest = __reduce_max_sync(~0u, longest); // so that the warp stays together
#pragma unroll 1
        for (u32 done = 0; done < longest; done += BATCH) {
            Term<WIDTH, BYTES> term[BATCH][ROWS];
            UNROLLED(k, BATCH)
                UNROLLED(r, ROWS) term[k][r].find(slot[0], begin[r] + done + k, end[r]);
            UNROLLED(k, BATCH)
                UNROLLED(r, ROWS) term[k][r].load(slot + 1);
            UNROLLED(k, BATCH)
                UNROLLED(r, ROWS) term[k][r].add_to(sum[r]);
        }
    }
};
#define FIND_ENTRIES(name, from) Entries name(args.slot[from], at)
#define GATHER(value, name, width, bytes, from)                                                    \
    name.gather<width, bytes>(value, args.slot + (from) + 1)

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
