/* Devices and kernels for tests. Whatever goes wrong fails the test, with its message. */
#pragma once

#include "ir/base/arena.h"
#include "runtime/device/device.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Skips the test when it asks for a GPU and the machine has none. */
FncDevice *open_device_or_skip(FncBackend backend, int threads);

FncFunction *load_source(FncDevice *device, const char *source, int shared_bytes);

void *device_copy_of(FncDevice *device, const void *bytes, size_t size);

/* Waits for the device, and closes it. */
void finish_device(FncDevice *device);

void assert_error_says(const FncError *err, const char *words);
