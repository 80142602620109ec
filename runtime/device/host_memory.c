#include "runtime/device/host_memory.h"

#include "ir/base/file.h"

#include <stdlib.h>
#include <unistd.h>

/* The groups above count too. A container may see its own group at the top of the mount. */
static size_t least_limit(FncArena *arena, const char *mount, char *group, const char *name) {
    for (size_t least = SIZE_MAX;;) {
        const char *path = fnc_format(arena, "%s%s/%s", mount, group, name);
        /* A group with no limit has no such file, or the word "max" in it. */
        size_t limit = strtoull(fnc_first_line(arena, path), NULL, 10);
        if (limit) least = FNC_MIN(least, limit);
        char *last = strrchr(group, '/');
        if (!last) return least;
        *last = 0;
    }
}

size_t fnc_host_memory(const char *root) {
    FncArena arena = {};
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE), size = 0;
    FILE *groups = fopen(fnc_format(&arena, "%s/proc/self/cgroup", root), "re");
    char *line = NULL;
    /* Each line is number:controllers:group. Version 2 names no controller. */
    while (groups && getline(&line, &size, groups) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (!rest || (*controllers && !fnc_same(controllers, "memory"))) continue;
        size_t limit =
            least_limit(&arena, fnc_format(&arena, "%s/sys/fs/cgroup/%s", root, controllers),
                        strsep(&rest, "\n"), *controllers ? "memory.limit_in_bytes" : "memory.max");
        bytes = FNC_MIN(bytes, limit);
    }
    free(line);
    if (groups) fclose(groups);
    fnc_arena_free(&arena);
    return bytes;
}
