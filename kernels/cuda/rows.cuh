// The CUDA dialect of row programs. A thread holds its part of ROWS rows, and the warps of a grid
// that fits the GPU at once take rows in turn.
#pragma once

#include "kernels/cuda/row_products.cuh"

struct Args {
    long long rows;
    char *slot[SLOTS];
};

extern __shared__ __align__(1024) char shared_memory[];

// Past the end a thread repeats the last row, so that only stores and sums need a guard.
struct Rows {
    u32 row[ROWS];
    bool live[ROWS];

    FNC_INLINE bool take(u32 first, u32 count) {
        UNROLLED(r, ROWS) {
            u32 own = first + threadIdx.x % 32 / LANES + r * GROUPS;
            row[r] = min(own, count - 1);
            live[r] = own < count;
        }
        return first < count;
    }
};

#define ROW_KERNEL KERNEL(Args)
#define EACH_ROW_OF_BLOCK                                                                          \
    __syncthreads();                                                                               \
    Rows at;                                                                                       \
    _Pragma(                                                                                       \
        "unroll 1") for (u32 first = (blockIdx.x * THREADS + threadIdx.x) / 32 * (ROWS * GROUPS);  \
                         at.take(first, args.rows); first += gridDim.x * (THREADS / LANES * ROWS))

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
        constexpr int BATCH = slots<WIDTH> * BYTES * ROWS > 64 ? 1 : 4 / ROWS;
        u32 longest = 0;
        EACH(ROWS, WIDTH) sum[r][s] = 0;
        UNROLLED(r, ROWS) longest = max(longest, end[r] - begin[r]);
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
        __syncwarp();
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
