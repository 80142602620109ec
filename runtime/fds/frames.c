/* These are Fortran sequential files: each record has its length in bytes before and after it. */
#include "runtime/fds/frames.h"

#include "ir/base/file.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

enum { LABEL_BYTES = 30, TIME_WORDS = 3, MOST_NODE = 1 << 16, MOST_VALUES = INT32_MAX / 4 };
enum { MOST_PATCHES = 1 << 24 };

typedef struct {
    FncFrameFile *file;
    FILE *stream;
    FncError *err;
} Header;

static bool damaged(const FncFrameFile *file, int64_t byte, const char *why, FncError *err) {
    return fnc_fail(err, "%s: damaged at byte %lld: %s", file->path, (long long)byte, why);
}

static bool read_record(Header *h, void *payload, int32_t bytes) {
    int32_t lengths[2] = {};
    if (fread(&lengths[0], 4, 1, h->stream) != 1 ||
        fread(payload, (size_t)bytes, 1, h->stream) != 1 ||
        fread(&lengths[1], 4, 1, h->stream) != 1)
        return fnc_fail(h->err, "%s: the file is cut: it ends within its header", h->file->path);
    if (lengths[0] != bytes || lengths[1] != bytes)
        return damaged(h->file, h->file->header_bytes, "a record has the wrong length", h->err);
    h->file->header_bytes += bytes + 8;
    return true;
}

static bool read_patch(Header *h, FncArena *arena, bool boundary) {
    FncFrameFile *file = h->file;
    int64_t start = file->header_bytes;
    int32_t numbers[9] = {};
    FNC_TRY(read_record(h, numbers, boundary ? 36 : 24));
    FncFdsPatch patch = {.on_obstruction = numbers[7], .first = file->frame_words + 1, .count = 1};
    for (size_t axis = 0; axis < 3; axis++) {
        int low = patch.nodes.low[axis] = numbers[2 * axis];
        int high = patch.nodes.high[axis] = numbers[2 * axis + 1];
        if (low < 0 || high < low || high > MOST_NODE ||
            (patch.count *= high - low + 1) > MOST_VALUES)
            return damaged(file, start, "impossible bounds", h->err);
    }
    if (boundary) {
        int toward_gas = numbers[6];
        if (!toward_gas || toward_gas < -3 || toward_gas > 3)
            return damaged(file, start, "a patch has no orientation", h->err);
        patch.side = toward_gas > 0 ? 2 * toward_gas - 2 : -2 * toward_gas - 1;
        if (patch.nodes.low[patch.side / 2] != patch.nodes.high[patch.side / 2])
            return damaged(file, start, "a patch is not flat", h->err);
    }
    file->frame_words += patch.count + 2;
    FNC_PUSH(arena, file->patches, patch);
    return true;
}

static int64_t frame_bytes(const FncFrameFile *file) { return 4 * file->frame_words; }

static int64_t frame_start(const FncFrameFile *file, int frame) {
    FncResumption last = {0, file->header_bytes};
    FNC_EACH(resumption, file->resumptions)
        if (resumption->frame <= frame) last = *resumption;
    return last.byte + frame_bytes(file) * (frame - last.frame);
}

static void count_frames(FncFrameFile *file, int before, int64_t bytes_left) {
    file->frames = (int)FNC_MIN(before + bytes_left / frame_bytes(file), INT32_MAX);
    file->partial = bytes_left % frame_bytes(file);
}

/* By the lengths of its time, of its first array and of its last. */
static bool looks_whole(const Header *h, int64_t start) {
    FncPatchList patches = h->file->patches;
    int32_t head[TIME_WORDS + 1], tail = 0;
    return pread(fileno(h->stream), head, sizeof head, start) == sizeof head && head[0] == 4 &&
           head[2] == 4 && head[3] == 4 * patches.at->count &&
           pread(fileno(h->stream), &tail, 4, start + frame_bytes(h->file) - 4) == 4 &&
           tail == 4 * patches.at[patches.count - 1].count;
}

/* The start of a whole frame within the broken one at `start`, or 0. */
static int64_t find_resumption(const Header *h, int64_t start) {
    static const int32_t time_length = 4;
    FncArena scratch = {};
    size_t size = (size_t)frame_bytes(h->file) + 3;
    char *bytes = fnc_alloc(&scratch, size, 1);
    int64_t found = 0;
    if (pread(fileno(h->stream), bytes, size, start) < 0) size = 1;
    for (char *at = bytes;
         !found && (at = memmem(at + 1, size - (size_t)(at + 1 - bytes), &time_length, 4));)
        if (looks_whole(h, start + (at - bytes))) found = start + (at - bytes);
    fnc_arena_free(&scratch);
    return found;
}

/* A restart appends to whatever a killed run left. Other damage is reported when it is read. */
static void skip_broken_frames(const Header *h, FncArena *arena, int64_t size) {
    FncFrameFile *file = h->file;
    if (!file->partial || !file->frames || looks_whole(h, frame_start(file, file->frames - 1)))
        return;
    for (int frame = 0; frame < file->frames; frame++) {
        if (looks_whole(h, frame_start(file, frame))) continue;
        int64_t byte = find_resumption(h, frame_start(file, frame));
        if (!byte) return;
        FNC_PUSH(arena, file->resumptions, {frame, byte});
        count_frames(file, frame, size - byte);
    }
}

static bool read_label(Header *h, FncArena *arena, const char **text) {
    char *label = FNC_NEW(arena, char, LABEL_BYTES + 1);
    FNC_TRY(read_record(h, label, LABEL_BYTES));
    fnc_trim_end(label, LABEL_BYTES, " ");
    *text = label;
    return true;
}

static bool read_header(Header *h, FncArena *arena, bool boundary, int64_t size) {
    FncFrameFile *file = h->file;
    const char *short_name = NULL;
    int32_t patches = 1;
    FNC_TRY(read_label(h, arena, &file->quantity) && read_label(h, arena, &short_name) &&
            read_label(h, arena, &file->units));
    if (boundary) FNC_TRY(read_record(h, &patches, 4));
    if (patches < 0 || patches > MOST_PATCHES)
        return damaged(file, file->header_bytes - 8, "an impossible count of patches", h->err);
    for (int i = 0; i < patches; i++) FNC_TRY(read_patch(h, arena, boundary));
    count_frames(file, 0, FNC_MAX(size - file->header_bytes, 0));
    if (patches) skip_broken_frames(h, arena, size);
    return true;
}

bool fnc_frames_open(FncArena *arena, const char *path, bool boundary, FncFrameFile *file,
                     FncError *err) {
    *file = (FncFrameFile){.path = path, .frame_words = TIME_WORDS};
    size_t size = 0;
    Header header = {file, fnc_open_file(path, &size, err), err};
    FNC_TRY(header.stream);
    bool good = read_header(&header, arena, boundary, (int64_t)size);
    fclose(header.stream);
    return good;
}

static bool check_record(const FncFrameFile *file, int frame, const float *words, int64_t first,
                         int64_t count, FncError *err) {
    int32_t lengths[2];
    memcpy(&lengths[0], words + first - 1, 4);
    memcpy(&lengths[1], words + first + count, 4);
    return (lengths[0] == 4 * count && lengths[1] == 4 * count) ||
           damaged(file, frame_start(file, frame) + 4 * (first - 1),
                   "a record has the wrong length", err);
}

/* The first `count` words of a frame. */
static bool read_words(const FncFrameFile *file, int descriptor, int frame, float *words,
                       int64_t count, FncError *err) {
    for (int64_t done = 0; done < 4 * count;) {
        ssize_t got = pread(descriptor, (char *)words + done, (size_t)(4 * count - done),
                            frame_start(file, frame) + done);
        if (got < 0) return fnc_fail_system(err, file->path, "read");
        if (!got) return fnc_fail(err, "%s: the file is cut in frame %d", file->path, frame);
        done += got;
    }
    return check_record(file, frame, words, FNC_TIME_WORD, 1, err);
}

bool fnc_frames_times(const FncFrameFile *file, float *times, FncError *err) {
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fnc_fail_system(err, file->path, "read");
    bool good = true;
    for (int frame = 0; good && frame < file->frames; frame++) {
        float words[TIME_WORDS] = {};
        good = read_words(file, descriptor, frame, words, TIME_WORDS, err) &&
               (isfinite(words[FNC_TIME_WORD]) ||
                damaged(file, frame_start(file, frame), "a time is not finite", err));
        times[frame] = words[FNC_TIME_WORD];
    }
    close(descriptor);
    return good;
}

/* A run has thousands of files, so none is kept open. */
bool fnc_frames_read(const FncFrameFile *file, int frame, float *words, FncError *err) {
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fnc_fail_system(err, file->path, "read");
    bool good = read_words(file, descriptor, frame, words, file->frame_words, err);
    close(descriptor);
    FNC_EACH(patch, file->patches)
        good = good && check_record(file, frame, words, patch->first, patch->count, err);
    return good;
}
