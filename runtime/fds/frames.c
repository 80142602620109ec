/* These are Fortran sequential files: each record has its length in bytes before and after it. */
#include "runtime/fds/frames.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LABEL_BYTES = 30, TIME_WORDS = 3, MOST_NODE = 1 << 16, MOST_VALUES = INT32_MAX / 4 };

typedef struct {
    FncFrameFile *file;
    FILE *stream;
    FncError *err;
} Header;

static bool fail_system(const char *path, FncError *err) {
    return fnc_fail(err, "%s: cannot read: %s", path, strerror(errno));
}

static bool damaged(const FncFrameFile *file, int64_t byte, const char *why, FncError *err) {
    return fnc_fail(err, "%s: damaged at byte %lld: %s", file->path, (long long)byte, why);
}

static bool read_record(Header *h, void *payload, int32_t bytes) {
    int32_t lengths[2] = {0};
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
    int32_t numbers[9] = {0};
    FNC_TRY(read_record(h, numbers, boundary ? 36 : 24));
    FncPatch patch = {.on_obstruction = numbers[7], .first = file->frame_words + 1, .count = 1};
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

static bool read_header(Header *h, FncArena *arena, bool boundary) {
    FncFrameFile *file = h->file;
    char label[LABEL_BYTES];
    int32_t patches = 1;
    struct stat status;
    for (int i = 0; i < 3; i++) FNC_TRY(read_record(h, label, LABEL_BYTES));
    if (boundary) FNC_TRY(read_record(h, &patches, 4));
    for (int i = 0; i < patches; i++) FNC_TRY(read_patch(h, arena, boundary));
    if (fstat(fileno(h->stream), &status)) return fail_system(file->path, h->err);
    int64_t body = status.st_size - file->header_bytes;
    file->frames = (int)FNC_MIN(body / (4 * file->frame_words), INT32_MAX);
    file->partial = body % (4 * file->frame_words);
    return true;
}

bool fnc_frames_open(FncArena *arena, const char *path, bool boundary, FncFrameFile *file,
                     FncError *err) {
    *file = (FncFrameFile){.path = path, .frame_words = TIME_WORDS};
    Header header = {file, fopen(path, "rbe"), err};
    if (!header.stream) return fail_system(path, err);
    bool good = read_header(&header, arena, boundary);
    fclose(header.stream);
    return good;
}

static int64_t frame_start(const FncFrameFile *file, int frame) {
    return file->header_bytes + 4 * file->frame_words * frame;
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
        if (got < 0) return fail_system(file->path, err);
        if (!got) return fnc_fail(err, "%s: the file is cut in frame %d", file->path, frame);
        done += got;
    }
    return check_record(file, frame, words, FNC_TIME_WORD, 1, err);
}

bool fnc_frames_times(const FncFrameFile *file, float *times, FncError *err) {
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fail_system(file->path, err);
    bool good = true;
    for (int frame = 0; good && frame < file->frames; frame++) {
        float words[TIME_WORDS] = {0};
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
    if (descriptor < 0) return fail_system(file->path, err);
    bool good = read_words(file, descriptor, frame, words, file->frame_words, err);
    close(descriptor);
    FNC_EACH(patch, file->patches)
        good = good && check_record(file, frame, words, patch->first, patch->count, err);
    return good;
}
