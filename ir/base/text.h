/* Strings in an arena, and suggestions for mistyped names. */
#pragma once

#include "ir/base/arena.h"

#include <stdio.h>
#include <string.h>

typedef FNC_LIST(const char *) FncNames;

char *fnc_format(FncArena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

static inline bool fnc_same(const char *a, const char *b) { return strcmp(a, b) == 0; }

/* What follows `prefix` in `text`, or NULL. */
const char *fnc_after(const char *text, const char *prefix);
bool fnc_ends_with(const char *text, const char *suffix);

/* Cuts any of `blanks` from the end of `length` bytes, in place. */
void fnc_trim_end(char *text, size_t length, const char *blanks);

/* The position of `name`, or -1. */
int fnc_find_name(const char *const *names, int count, const char *name);

/* Adds `name` unless it is there already. */
void fnc_add_name(FncArena *arena, FncNames *names, const char *name);

/* "did you mean 'x'?" if one of the names is close, else a list of them. */
const char *fnc_suggest(FncArena *arena, const char *wrong, const char *const *names, int count);

/* Text written through `stream`; fnc_text_close moves it into an arena. Do not copy an open one. */
typedef struct {
    FILE *stream;
    char *bytes;
    size_t size;
} FncText;
FILE *fnc_text_open(FncText *text);
char *fnc_text_close(FncText *text, FncArena *arena);
