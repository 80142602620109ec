// On Hopper a graph starts a kernel while those before it are still ending, which hides the launch.
#pragma once

#include "ir/tile.h"

// Every thread of a kernel calls this before it touches global memory. ptxas may move an __ldg
// above it, so outside loops use __ldca on whatever another kernel writes.
FNC_INLINE void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}
