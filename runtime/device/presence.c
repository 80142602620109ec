#include "runtime/device/presence.h"

#include "ir/base/file.h"

#include <stdlib.h>

bool fnc_gpus_are_hidden(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && (!*visible || fnc_same(visible, "-1"));
}

static bool starts_with(FncArena *arena, const char *device, const char *name, const char *start) {
    return fnc_after(fnc_first_line(arena, fnc_format(arena, "%s/%s", device, name)), start);
}

const char *fnc_gpu_on_bus(FncArena *arena) {
    FncNames devices = fnc_glob(arena, "/sys/bus/pci/devices/*");
    /* Class 3 is that of display controllers; NVIDIA also makes bridges and sound devices. */
    FNC_EACH(device, devices)
        if (starts_with(arena, *device, "vendor", "0x10de") &&
            starts_with(arena, *device, "class", "0x03"))
            return strrchr(*device, '/') + 1;
    return NULL;
}
