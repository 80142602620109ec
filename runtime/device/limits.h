/* The most that a device could do, at the clocks that it reports. */
#pragma once

#include "runtime/device/device.h"

typedef struct {
    double flops, bytes; /* each second; NaN if unknown */
} FncLimits;

/* With `bf16`, dense products on tensor cores, summed in fp32. */
FncLimits fnc_device_limits(const FncDeviceInfo *info, bool bf16);
