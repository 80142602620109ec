#pragma once

#include <ftw.h>
#include <stdio.h>

static inline int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

static inline int remove_tree(const char *folder) {
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
