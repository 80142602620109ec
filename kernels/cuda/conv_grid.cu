// A convolution of SIDE^3 taps and FROM -> TO channels on a dense grid with zeros around it. With
// mirrored weights it is the input gradient too.
//
// A block makes N channels of a box of 8 x 8 x `planes` cells, a warpgroup to a plane. The box and
// its border lie in shared memory as [8 channels][cell], 32 channels at a time. Eight cells along x
// are then one of wgmma's core matrices, so a tap is only an offset in the descriptor and the input
// is read once, not once a tap. The weights stream through a ring. A small grid has too few boxes
// to fill the GPU, so its blocks share out the input channels, and each writes one part of the
// result.
#include "kernels/cuda/hopper.cuh"

#define LANES 4
#include "kernels/cuda/row_access.cuh"

constexpr int N = fnc_grid_columns(TO), BORDER = SIDE / 2, PITCH = FNC_GRID_BOX + 2 * BORDER;
// The two spare cells put the four groups of channels on different banks.
constexpr int GROUP_BYTES = (PITCH * PITCH * (FNC_GRID_PLANES + 2 * BORDER) / 8 * 8 + 10) * 16,
              INPUT_BYTES = 4 * GROUP_BYTES;
constexpr int MATRIX_BYTES = 16 * N * 2, STAGE_BYTES = 2 * SIDE * MATRIX_BYTES, STAGES = 5,
              EARLY = STAGES - 2, LINES = SIDE * SIDE;
constexpr int INPUT_AT = STAGES * STAGE_BYTES, FULL_AT = INPUT_AT + 2 * INPUT_BYTES,
              EMPTY_AT = FULL_AT + 8 * STAGES;
static_assert(EMPTY_AT + 8 * STAGES <= FNC_GRID_SHARED);

struct Job {
    int x, y, z, column, part, first_chunk, chunks;

    FNC_INLINE Job(const FncGridArgs &args) {
        int rest = blockIdx.x;
        auto take = [&](int size, int step) {
            int count = (size + step - 1) / step, own = rest % count;
            rest /= count;
            return own * step;
        };
        x = take(args.dims[0], FNC_GRID_BOX), y = take(args.dims[1], FNC_GRID_BOX),
        z = take(args.dims[2], args.planes);
        column = take(TO, N), part = rest;
        chunks = FROM / 32 / args.parts, first_chunk = part * chunks;
    }
};

// -1 outside the grid.
FNC_INLINE int row_at(const FncGridArgs &args, int x, int y, int z) {
    bool inside =
        u32(x) < u32(args.dims[0]) && u32(y) < u32(args.dims[1]) && u32(z) < u32(args.dims[2]);
    return inside ? (z * args.dims[1] + y) * args.dims[0] + x : -1;
}

FNC_INLINE void load_input(const FncGridArgs &args, const Job &job, u32 shared, int chunk) {
    u32 to = shared + INPUT_AT + chunk % 2 * INPUT_BYTES + lane * GROUP_BYTES;
    const char *channels = args.in + (job.first_chunk + chunk) * 64 + lane * 16;
    for (int cell = THREAD / 4; cell < PITCH * PITCH * (args.planes + 2 * BORDER);
         cell += 32 * args.planes) {
        int row = row_at(args, job.x + cell % PITCH - BORDER, job.y + cell / PITCH % PITCH - BORDER,
                         job.z + cell / (PITCH * PITCH) - BORDER);
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to + 16 * cell),
                     "l"(channels + size_t(max(row, 0)) * (2 * FROM)), "r"(row < 0 ? 0 : 16)
                     : "memory");
    }
}

FNC_INLINE const char *weights_of(const FncGridArgs &args, const Job &job, int line) {
    return args.weights +
           size_t((job.column / N * (FROM / 32) + job.first_chunk) * LINES + line) * STAGE_BYTES;
}

// A small grid mostly waits for its weights. The L2 cache is coherent, so they can be sent for
// while earlier kernels run.
FNC_INLINE void prefetch_weights(const FncGridArgs &args, const Job &job) {
    if (job.x + job.y + job.z == 0 && THREAD < job.chunks * LINES)
        prefetch_bytes(weights_of(args, job, THREAD), STAGE_BYTES);
}

// A stage holds the weights of one line of taps, for one chunk of channels. A warp of its own for
// this would cut every thread's registers from 96 to 80.
FNC_INLINE void load_weights(const FncGridArgs &args, const Job &job, u32 shared, int i) {
    if (THREAD || i >= job.chunks * LINES) return;
    int stage = i % STAGES;
    barrier_wait_or_trap(shared + EMPTY_AT + 8 * stage, i / STAGES & 1 ^ 1);
    barrier_expect(shared + FULL_AT + 8 * stage, STAGE_BYTES);
    bulk_copy(shared + stage * STAGE_BYTES, weights_of(args, job, i), STAGE_BYTES,
              shared + FULL_AT + 8 * stage);
}

FNC_INLINE void multiply_chunk(float (&sums)[N / 32][16], const FncGridArgs &args, const Job &job,
                               u32 shared, int plane, int chunk) {
    auto release = [&](int i) {
        if (THREAD % 32 == 0) barrier_arrive(shared + EMPTY_AT + 8 * (i % STAGES));
    };
    u64 input = matrix_descriptor(shared + INPUT_AT + chunk % 2 * INPUT_BYTES, GROUP_BYTES,
                                  16 * PITCH, NO_SWIZZLE) +
                plane * PITCH * PITCH;
    UNROLLED(j, N / 32) pin(sums[j]);
    UNROLLED(line, LINES) {
        int i = chunk * LINES + line;
        u64 weights = matrix_descriptor(shared + i % STAGES * STAGE_BYTES, 128, 256, NO_SWIZZLE);
        barrier_wait(shared + FULL_AT + 8 * (i % STAGES), i / STAGES & 1);
        wgmma_fence();
        UNROLLED(k, 2 * SIDE)
            wgmma_shared<N>(sums,
                            input + (line / SIDE * PITCH + line % SIDE) * PITCH + k / 2 +
                                k % 2 * (2 * GROUP_BYTES / 16),
                            weights + k * (MATRIX_BYTES / 16));
        wgmma_commit();
        load_weights(args, job, shared, i + EARLY);
        __syncwarp();
        wgmma_wait<1>();
        if (line) release(i - 1);
    }
    wgmma_wait<0>();
    UNROLLED(j, N / 32) pin(sums[j]);
    release(chunk * LINES + LINES - 1);
}

// Launch 128 threads for each plane.
extern "C" __global__ void __launch_bounds__(128 * FNC_GRID_PLANES, 1)
    kernel(const __grid_constant__ FncGridArgs args) {
    extern __shared__ __align__(1024) char memory[];
    u32 shared = __cvta_generic_to_shared(memory);
    int plane = __shfl_sync(~0u, THREAD / 128, 0);
    Job job(args);
    prefetch_weights(args, job);
    await_earlier_kernels();
    if (THREAD == 0) {
        UNROLLED(i, STAGES)
            barrier_init(shared + FULL_AT + 8 * i, 1),
                barrier_init(shared + EMPTY_AT + 8 * i, 4 * args.planes);
        fence_async();
        UNROLLED(i, EARLY) load_weights(args, job, shared, i);
    }
    load_input(args, job, shared, 0);

    float sums[N / 32][16] = {};
#pragma unroll 1
    for (int chunk = 0; chunk < job.chunks; chunk++) {
        asm volatile("cp.async.wait_all;" ::: "memory");
        fence_async();
        __syncthreads(); // and all are done with the other buffer
        if (chunk + 1 < job.chunks) load_input(args, job, shared, chunk + 1);
        __syncwarp();
        multiply_chunk(sums, args, job, shared, plane, chunk);
    }
    char *out =
        args.out +
        (size_t(job.part) * args.dims[0] * args.dims[1] * args.dims[2] * TO + job.column) * 2;
    UNROLLED(r, 2) {
        int row =
            row_at(args, job.x + THREAD % 32 / 4, job.y + THREAD % 128 / 32 * 2 + r, job.z + plane);
        UNROLLED(j, N / 32) {
            float v[8];
            UNROLLED(i, 8) v[i] = sums[j][i / 2 * 4 + 2 * r + i % 2];
            if (row >= 0) Stored<32, bf16>::store(out + 64 * j, row * (TO / 32), v);
        }
    }
}
