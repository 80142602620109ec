#include "runtime/device/limits.h"

#include <math.h>

/* Of one multiprocessor; no attribute gives this. In bf16, sm_86 and sm_89 have two rates, one for
 * consumer cards and one for the others. */
static double flops_per_clock(int sm, bool bf16) {
    switch (sm) {
    case 80: return bf16 ? 2048 : 128;
    case 86:
    case 89: return bf16 ? NAN : 256;
    case 90: return bf16 ? 4096 : 256;
    default: return NAN;
    }
}

FncLimits fnc_device_limits(const FncDeviceInfo *info, bool bf16) {
    double flops =
        1e3 * info->clock_khz * info->processors * flops_per_clock(info->target.sm, bf16);
    double bytes = 2e3 * info->memory_khz * info->bus_bits / 8; /* two transfers a clock */
    return (FncLimits){flops > 0 ? flops : NAN, bytes > 0 ? bytes : NAN};
}
