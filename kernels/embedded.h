/* The kernel sources and the headers they include, built into the program. */
#pragma once

typedef struct {
    const char *path; /* from the project's root, as an #include spells it */
    const char *text;
} FncEmbedded;

extern const FncEmbedded fnc_embedded[];
extern const int fnc_embedded_count;
