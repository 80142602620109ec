#include "runtime/device/host_memory.h"

#include "ir/base/text.h"

#include <stdlib.h>
#include <unistd.h>

/* A group with no limit has no such file, or the word "max" in it. */
static size_t limit_in(const char *path) {
    char line[32];
    FILE *file = fopen(path, "re");
    if (!file) return SIZE_MAX;
    size_t bytes = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    fclose(file);
    return bytes ? bytes : SIZE_MAX;
}

/* The groups above count too. A container may see its own group at the top of the mount. */
static size_t least_limit(FncArena *arena, const char *mount, char *group, const char *name) {
    size_t limit = limit_in(fnc_format(arena, "%s%s/%s", mount, group, name));
    for (char *last; (last = strrchr(group, '/'));) {
        *last = 0;
        size_t above = limit_in(fnc_format(arena, "%s%s/%s", mount, group, name));
        limit = FNC_MIN(limit, above);
    }
    return limit;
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
