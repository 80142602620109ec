/* Whole files in and out. An output appears under its name complete, or not at all. */
#pragma once

#include "ir/base/arena.h"
#include "ir/base/error.h"
#include "ir/base/text.h"

#include <stdio.h>

/* Reports "path: cannot `action`: " and errno's reason. */
bool fnc_fail_system(FncError *err, const char *path, const char *action);

/* For reading; NULL on failure. A pipe or a device is refused, since it might never end. */
FILE *fnc_open_file(const char *path, size_t *size, FncError *err);

/* A regular file of at most `limit` bytes, with a zero byte after it; NULL on failure. */
char *fnc_read_file(FncArena *arena, const char *path, size_t limit, size_t *size, FncError *err);

/* Up to 63 bytes of the first line, or "". For files of /sys, which misstate their size. */
const char *fnc_first_line(FncArena *arena, const char *path);

/* A name beside `path` to write to; then fnc_publish syncs and renames it, or removes it. */
const char *fnc_draft_path(FncArena *arena, const char *path);
bool fnc_publish(const char *draft, const char *path, FncError *err);
bool fnc_write_file(const char *path, const void *bytes, size_t size, FncError *err);

/* Like mkdir -p. */
bool fnc_make_folders(const char *path, FncError *err);

/* `name` as seen from the folder that holds the file `path`. */
const char *fnc_path_beside(FncArena *arena, const char *path, const char *name);

/* Seconds on a monotonic clock. */
double fnc_now(void);

/* The paths that a shell pattern matches, in order. */
FncNames fnc_glob(FncArena *arena, const char *pattern);
