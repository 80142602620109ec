#include "ir/base/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

char *fnc_format(FncArena *arena, const char *format, ...) {
    char *made = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&made, format, args);
    va_end(args);
    if (length < 0) abort();
    char *text = fnc_copy(arena, made, (size_t)length + 1, 1);
    free(made);
    return text;
}

const char *fnc_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool fnc_ends_with(const char *text, const char *suffix) {
    size_t whole = strlen(text), end = strlen(suffix);
    return whole >= end && fnc_same(text + whole - end, suffix);
}

void fnc_trim_end(char *text, size_t length, const char *blanks) {
    while (length && text[length - 1] && strchr(blanks, text[length - 1])) text[--length] = '\0';
}

int fnc_find_name(const char *const *names, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (names[i] && fnc_same(names[i], name)) return i;
    return -1;
}

void fnc_add_name(FncArena *arena, FncNames *names, const char *name) {
    if (fnc_find_name(names->at, names->count, name) < 0) FNC_PUSH(arena, *names, name);
}

enum { LONGEST_NAME = 64, MOST_LISTED = 24 };

static int edit_distance(const char *a, const char *b) {
    int row[LONGEST_NAME + 1], length = (int)strnlen(b, LONGEST_NAME);
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 0; i < LONGEST_NAME && a[i]; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int swap = diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = FNC_MIN(swap, FNC_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *fnc_suggest(FncArena *arena, const char *wrong, const char *const *names, int count) {
    int best = 0, least = INT_MAX;
    for (int i = 0; i < count; i++) {
        int distance = edit_distance(wrong, names[i]);
        if (distance < least) least = distance, best = i;
    }
    if (least <= 1 + (int)strlen(wrong) / 3)
        return fnc_format(arena, "did you mean '%s'?", names[best]);
    if (!count) return "there are none to choose from";
    const char *list = fnc_format(arena, "choose from %s", names[0]);
    for (int i = 1; i < FNC_MIN(count, MOST_LISTED); i++)
        list = fnc_format(arena, "%s, %s", list, names[i]);
    return count > MOST_LISTED ? fnc_format(arena, "%s and more", list) : list;
}

FILE *fnc_text_open(FncText *text) {
    text->stream = open_memstream(&text->bytes, &text->size);
    if (!text->stream) abort();
    return text->stream;
}

char *fnc_text_close(FncText *text, FncArena *arena) {
    if (fclose(text->stream)) abort();
    char *copy = fnc_copy(arena, text->bytes, text->size + 1, 1);
    free(text->bytes);
    return copy;
}
