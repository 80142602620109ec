/* A scratch folder for each test. */
#pragma once

#include "runtime/data/run.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static inline int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

static inline int remove_tree(const char *folder) {
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

typedef struct {
    FncArena arena;
    const char *folder;
    FNC_LIST(FncRun *) runs; /* closed when the test ends */
} Scratch;

static inline int make_scratch(void **state) {
    Scratch *s = *state = calloc(1, sizeof *s);
    const char *base = getenv("TMPDIR");
    s->folder = mkdtemp(fnc_format(&s->arena, "%s/fnc-données-XXXXXX", base ? base : "/tmp"));
    return !s->folder;
}

static inline int remove_scratch(void **state) {
    Scratch *s = *state;
    FNC_EACH(run, s->runs) fnc_run_close(*run);
    int result = remove_tree(s->folder);
    fnc_arena_free(&s->arena);
    free(s);
    return result;
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, make_scratch, remove_scratch)

static inline const char *in_scratch(Scratch *s, const char *name) {
    return fnc_format(&s->arena, "%s/%s", s->folder, name);
}

static inline const char *write_bytes(Scratch *s, const char *name, const void *bytes,
                                      size_t size) {
    const char *path = in_scratch(s, name);
    FILE *file = fopen(path, "wbe");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file)) abort();
    return path;
}

static inline const char *write_text(Scratch *s, const char *name, const char *text) {
    return write_bytes(s, name, text, strlen(text));
}
