#pragma once

#include <stddef.h>

/* The machine's memory, or the least limit of a control group around this process, as a container
 * or a Slurm job has. /proc and /sys are looked for under `root`, which is "" outside tests. */
size_t fnc_host_memory(const char *root);
