// Hopper's asynchronous copies, barriers and warpgroup products. Shared addresses are 32 bits.
#pragma once

#include "kernels/args.h"
#include "kernels/cuda/order.cuh"

typedef unsigned int u32;
typedef unsigned long long u64;

FNC_INLINE void barrier_init(u32 barrier, int count) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(count) : "memory");
}

FNC_INLINE void barrier_arrive(u32 barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

FNC_INLINE void barrier_expect(u32 barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

FNC_INLINE bool barrier_passed(u32 barrier, u32 parity) {
    u32 passed;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 "
                 "%0, 1, 0, p; }"
                 : "=r"(passed)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return passed;
}

FNC_INLINE void barrier_wait(u32 barrier, u32 parity) {
    while (!barrier_passed(barrier, parity)) {
    }
}

// A wrong barrier would otherwise hang the GPU. The limit is some 20 s, since a GPU may be shared.
FNC_INLINE void barrier_wait_or_trap(u32 barrier, u32 parity) {
    for (long long start = clock64(); !barrier_passed(barrier, parity);)
        if (clock64() - start > 40000000000ll) __trap();
}

// Makes ordinary stores to shared memory visible to copies and products.
FNC_INLINE void fence_async() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

FNC_INLINE void bulk_copy(u32 to, const char *from, int bytes, u32 barrier) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(to),
        "l"(from), "r"(bytes), "r"(barrier)
        : "memory");
}

// From a tensor map of four dimensions, the innermost first.
FNC_INLINE void load_box(u32 to, const FncTensorMap &map, int c0, int c1, int c2, int c3,
                         u32 barrier) {
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
                 "l"(&map), "r"(c0), "r"(c1), "r"(c2), "r"(c3), "r"(barrier)
                 : "memory");
}

FNC_INLINE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FNC_INLINE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int PENDING> FNC_INLINE void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

enum Swizzle : u64 { NO_SWIZZLE = 0, SWIZZLE_128 = 1, SWIZZLE_64 = 2 };

FNC_INLINE u64 matrix_descriptor(u32 address, int leading_bytes, int stride_bytes,
                                 Swizzle swizzle) {
    return address >> 4 | u64(leading_bytes >> 4) << 16 | u64(stride_bytes >> 4) << 32 |
           u64(swizzle) << 62;
}

#define FOUR(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SIXTEEN(d) FOUR(d, 0), FOUR(d, 4), FOUR(d, 8), FOUR(d, 12)
#define SUMS_0 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define SUMS_1 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define SUMS_2 "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define SUMS_3 "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define OPERANDS "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "n"(N_MAJOR)

// d += a b, for 64 x 16 in registers and 16 x (32 PLANES) in shared memory. A narrow product must
// use the first of the sums; with any other part of them ptxas serialises every wgmma.
template <int PLANES, int N_MAJOR> FNC_INLINE void wgmma(float (*d)[16], uint4 a, u64 b) {
    if constexpr (PLANES == 1)
        asm volatile("wgmma.mma_async.sync.aligned.m64n32k16.f32.bf16.bf16 {" SUMS_0 "}, "
                     "{%16, %17, %18, %19}, %20, 1, 1, 1, %21;"
                     : SIXTEEN(d[0])
                     : OPERANDS);
    else if constexpr (PLANES == 2)
        asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {" SUMS_0 ", " SUMS_1
                     "}, "
                     "{%32, %33, %34, %35}, %36, 1, 1, 1, %37;"
                     : SIXTEEN(d[0]), SIXTEEN(d[1])
                     : OPERANDS);
    else
        asm volatile("wgmma.mma_async.sync.aligned.m64n96k16.f32.bf16.bf16 {" SUMS_0 ", " SUMS_1
                     ", " SUMS_2 "}, "
                     "{%48, %49, %50, %51}, %52, 1, 1, 1, %53;"
                     : SIXTEEN(d[0]), SIXTEEN(d[1]), SIXTEEN(d[2])
                     : OPERANDS);
}

// The same with a in shared memory too, and N columns. Both are K-major.
template <int N> FNC_INLINE void wgmma_shared(float (*d)[16], u64 a, u64 b) {
    if constexpr (N == 32)
        asm volatile("wgmma.mma_async.sync.aligned.m64n32k16.f32.bf16.bf16 {" SUMS_0
                     "}, %16, %17, 1, 1, 1, 0, 0;"
                     : SIXTEEN(d[0])
                     : "l"(a), "l"(b));
    else if constexpr (N == 64)
        asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {" SUMS_0 ", " SUMS_1
                     "}, %32, %33, 1, 1, 1, 0, 0;"
                     : SIXTEEN(d[0]), SIXTEEN(d[1])
                     : "l"(a), "l"(b));
    else
        asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" SUMS_0 ", " SUMS_1
                     ", " SUMS_2 ", " SUMS_3 "}, %64, %65, 1, 1, 1, 0, 0;"
                     : SIXTEEN(d[0]), SIXTEEN(d[1]), SIXTEEN(d[2]), SIXTEEN(d[3])
                     : "l"(a), "l"(b));
}

// Keeps the compiler from moving a use of the sums across a wgmma fence or wait.
FNC_INLINE void pin(float (&d)[16]) { asm volatile("" : SIXTEEN(d)::"memory"); }
