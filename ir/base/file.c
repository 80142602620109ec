#include "ir/base/file.h"

#include "ir/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

bool fnc_fail_system(FncError *err, const char *path, const char *action) {
    return fnc_fail(err, "%s: cannot %s: %s", path, action, strerror(errno));
}

FILE *fnc_open_file(const char *path, size_t *size, FncError *err) {
    struct stat status;
    FILE *file = NULL;
    if (stat(path, &status) || (S_ISREG(status.st_mode) && !(file = fopen(path, "rbe")))) {
        fnc_fail_system(err, path, "read");
        return NULL;
    }
    if (!file) fnc_set_error(err, (FncLoc){.file = path}, "cannot read: not a regular file");
    *size = (size_t)status.st_size;
    return file;
}

char *fnc_read_file(FncArena *arena, const char *path, size_t limit, size_t *size, FncError *err) {
    size_t length = 0;
    FILE *file = fnc_open_file(path, &length, err);
    if (!file) return NULL;
    bool good = length <= limit ||
                fnc_fail(err, "%s: has %zu bytes; the limit is %zu", path, length, limit);
    char *bytes = good ? fnc_alloc(arena, length + 1, 1) : NULL;
    if (good && fread(bytes, 1, length, file) != length) good = fnc_fail_system(err, path, "read");
    fclose(file);
    if (size) *size = length;
    return good ? bytes : NULL;
}

const char *fnc_first_line(FncArena *arena, const char *path) {
    char line[64];
    FILE *file = fopen(path, "re");
    if (!file) return "";
    const char *found = fgets(line, sizeof line, file) ? fnc_format(arena, "%s", line) : "";
    fclose(file);
    return found;
}

const char *fnc_draft_path(FncArena *arena, const char *path) {
    /* Machines and containers that share a folder may have the same process numbers. */
    unsigned number = 0;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) < 0) number = (unsigned)gettid();
    return fnc_format(arena, "%s.%u.partial", path, number);
}

bool fnc_publish(const char *draft, const char *path, FncError *err) {
    int file = open(draft, O_RDONLY | O_CLOEXEC);
    bool good =
        (file >= 0 && !fsync(file) && !rename(draft, path)) || fnc_fail_system(err, path, "write");
    if (file >= 0) close(file);
    if (!good) unlink(draft);
    return good;
}

bool fnc_write_file(const char *path, const void *bytes, size_t size, FncError *err) {
    FncArena arena = {};
    const char *draft = fnc_draft_path(&arena, path);
    FILE *file = fopen(draft, "wbe");
    bool good = file && fwrite(bytes, 1, size, file) == size;
    if (file && fclose(file)) good = false;
    good = good ? fnc_publish(draft, path, err) : fnc_fail_system(err, path, "write");
    if (!good) unlink(draft);
    fnc_arena_free(&arena);
    return good;
}

bool fnc_make_folders(const char *path, FncError *err) {
    FncArena arena = {};
    char *part = fnc_format(&arena, "%s/", path);
    bool good = true;
    for (char *slash = strchr(part + 1, '/'); good && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(part, 0777) && errno != EEXIST)
            good = fnc_fail_system(err, part, "make the folder");
        *slash = '/';
    }
    fnc_arena_free(&arena);
    return good;
}

const char *fnc_path_beside(FncArena *arena, const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    int folder = slash && name[0] != '/' ? (int)(slash - path) + 1 : 0;
    return fnc_format(arena, "%.*s%s", folder, path, name);
}

double fnc_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

FncNames fnc_glob(FncArena *arena, const char *pattern) {
    FncNames paths = {};
    glob_t found = {};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        FNC_PUSH(arena, paths, fnc_format(arena, "%s", found.gl_pathv[i]));
    globfree(&found);
    return paths;
}
