/* A safetensors file is an 8-byte length, a JSON header of that length, then the packed tensors. */
#include "runtime/data/tensors.h"

#include "ir/base/file.h"
#include "ir/base/text.h"
#include "kernels/cpu/bf16.h"

#include <jansson.h>
#include <stdckdint.h>
#include <xxhash.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they are");

static const char notes_key[] = "__metadata__";
static const char checksum_key[] = "fnc.xxh3_128";
static const size_t max_file_bytes = (size_t)16 << 30, max_header_bytes = 100000000;

const FncTensor *fnc_tensor_named(const FncTensorFile *file, const char *name) {
    for (int i = 0; i < file->tensors.count; i++)
        if (fnc_same(file->tensors.at[i].name, name)) return &file->tensors.at[i];
    return NULL;
}

const char *fnc_note_named(const FncTensorFile *file, const char *key) {
    for (int i = 0; i < file->notes.count; i++)
        if (fnc_same(file->notes.at[i].key, key)) return file->notes.at[i].text;
    return NULL;
}

static size_t value_bytes(const FncTensor *tensor) {
    return (size_t)(tensor->rows * tensor->width) * sizeof(float);
}

/* ---- The checksum ---- */

static void add_entry(XXH128_hash_t *sum, const char *name, uint64_t seed, const void *bytes,
                      size_t size) {
    seed = XXH3_64bits_withSeed(name, strlen(name), seed);
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seed);
    sum->low64 += hash.low64;
    sum->high64 += hash.high64;
}

/* A sum of the entries' hashes, so it survives a tool that rewrites them in another order. */
static const char *checksum(FncArena *arena, FncTensorFile file) {
    XXH128_hash_t sum = {};
    FNC_EACH(tensor, file.tensors) {
        int64_t shape[] = {tensor->rows, tensor->width};
        add_entry(&sum, tensor->name, XXH3_64bits(shape, sizeof shape), tensor->values,
                  value_bytes(tensor));
    }
    FNC_EACH(note, file.notes) add_entry(&sum, note->key, 0, note->text, strlen(note->text));
    return fnc_format(arena, "%016llx%016llx", (unsigned long long)sum.high64,
                      (unsigned long long)sum.low64);
}

/* ---- Writing ---- */

/* Takes over `value`, which is NULL if it could not be made. */
static bool put(json_t *object, const char *key, json_t *value, const char *path, FncError *err) {
    bool taken = json_object_get(object, key) != NULL;
    if (json_object_set_new(object, key, value) != 0)
        return fnc_fail(err, "%s: cannot store '%s': it is not valid UTF-8", path, key);
    return !taken || fnc_fail(err, "%s: cannot store '%s': the name is taken", path, key);
}

static bool fill_header(FncArena *arena, json_t *header, const char *path, FncTensorFile file,
                        FncError *err) {
    json_t *notes = json_object();
    FNC_TRY(put(header, notes_key, notes, path, err));
    FNC_TRY(put(notes, checksum_key, json_string(checksum(arena, file)), path, err));
    FNC_EACH(note, file.notes) FNC_TRY(put(notes, note->key, json_string(note->text), path, err));
    json_int_t begin = 0;
    FNC_EACH(tensor, file.tensors) {
        json_int_t end = begin + (json_int_t)value_bytes(tensor);
        json_t *entry =
            json_pack("{s:s, s:[I,I], s:[I,I]}", "dtype", "F32", "shape", (json_int_t)tensor->rows,
                      (json_int_t)tensor->width, "data_offsets", begin, end);
        FNC_TRY(put(header, tensor->name, entry, path, err));
        begin = end;
    }
    return true;
}

static bool write_entries(FncArena *arena, const json_t *header, const char *path,
                          FncTensorFile file, FncError *err) {
    /* Spaces pad the header, so that the tensors are aligned for readers that map the file. */
    size_t text_bytes = json_dumpb(header, NULL, 0, JSON_COMPACT);
    uint64_t length = (uint64_t)fnc_round_up((int64_t)text_bytes, 8);
    size_t size = sizeof length + length;
    FNC_EACH(tensor, file.tensors) size += value_bytes(tensor);

    char *bytes = FNC_NEW(arena, char, size), *at = mempcpy(bytes, &length, sizeof length);
    memset(at, ' ', length);
    json_dumpb(header, at, text_bytes, JSON_COMPACT);
    at += length;
    FNC_EACH(tensor, file.tensors)
        if (value_bytes(tensor)) at = mempcpy(at, tensor->values, value_bytes(tensor));
    return fnc_write_file(path, bytes, size, err);
}

bool fnc_tensors_write(const char *path, const FncTensorFile *file, FncError *err) {
    FncArena arena = {};
    json_t *header = json_object();
    bool ok = fill_header(&arena, header, path, *file, err) &&
              write_entries(&arena, header, path, *file, err);
    json_decref(header);
    fnc_arena_free(&arena);
    return ok;
}

/* ---- Reading ---- */

typedef struct {
    FncArena *arena; /* the caller's */
    FncTensorFile *file;
    const char *path;
    FncError *err;
    const char *data; /* what follows the header */
    int64_t data_bytes, claimed_bytes;
    const char *checksum; /* NULL: the file has none */
} Reader;

/* 0 for a type that is not read. */
static int element_bytes(const char *dtype) {
    return fnc_same(dtype, "BF16")  ? 2
           : fnc_same(dtype, "F32") ? 4
           : fnc_same(dtype, "F64") ? 8
                                    : 0;
}

static float element_at(const char *at, int bytes) {
    union {
        uint16_t bf16;
        float f32;
        double f64;
    } element;
    switch (bytes) { /* constant sizes make the copies plain loads */
    case 2: memcpy(&element, at, 2); return from_bf16(element.bf16);
    case 4: memcpy(&element, at, 4); return element.f32;
    default: memcpy(&element, at, 8); return (float)element.f64;
    }
}

static bool read_shape(const json_t *shape, FncTensor *tensor) {
    tensor->rows = tensor->width = 1;
    size_t rank = json_array_size(shape);
    for (size_t axis = 0; axis < rank; axis++) {
        const json_t *item = json_array_get(shape, axis);
        int64_t *side = axis == 0 && rank > 1 ? &tensor->rows : &tensor->width;
        if (!json_is_integer(item) || json_integer_value(item) < 0 ||
            ckd_mul(side, *side, json_integer_value(item)))
            return false;
    }
    return json_is_array(shape);
}

/* Of PyTorch's weights of a convolution, [out, in, 3, 3, 3]; else 1. */
static int64_t taps_of(const json_t *shape) {
    bool cubic = json_array_size(shape) == 5;
    for (size_t axis = 2; axis < 5; axis++)
        cubic &= json_integer_value(json_array_get(shape, axis)) == 3;
    return cubic ? 27 : 1;
}

static bool read_tensor(Reader *r, const char *name, json_t *entry) {
    const char *dtype = "";
    json_t *shape = NULL;
    json_int_t begin = 0, end = 0;
    FncTensor tensor = {.name = fnc_format(r->arena, "%s", name)};
    if (json_unpack(entry, "{s:s, s:o, s:[I,I!]}", "dtype", &dtype, "shape", &shape, "data_offsets",
                    &begin, &end) != 0 ||
        !read_shape(shape, &tensor) || begin < 0 || end < begin)
        return fnc_fail(r->err, "%s: tensor '%s' lacks a valid dtype, shape or data_offsets",
                        r->path, name);
    int each = element_bytes(dtype);
    if (!each)
        return fnc_fail(r->err, "%s: tensor '%s' is %s; save it as F32, F64 or BF16", r->path, name,
                        dtype);
    int64_t count, bytes;
    if (ckd_mul(&count, tensor.rows, tensor.width) || ckd_mul(&bytes, count, each) ||
        bytes != end - begin)
        return fnc_fail(r->err, "%s: the shape of tensor '%s' does not match its %lld bytes",
                        r->path, name, (long long)(end - begin));
    if (end > r->data_bytes)
        return fnc_fail(r->err, "%s: the file is cut short in tensor '%s'", r->path, name);
    /* This also keeps a small file from asking for a lot of memory. */
    r->claimed_bytes += bytes;
    if (r->claimed_bytes > r->data_bytes)
        return fnc_fail(r->err, "%s: tensors overlap, '%s' or earlier ones", r->path, name);

    tensor.values = FNC_NEW(r->arena, float, count);
    int64_t taps = taps_of(shape), channels = tensor.width / taps, read = 0;
    bool as_stored = each == sizeof(float) && taps == 1;
    if (as_stored) memcpy(tensor.values, r->data + begin, (size_t)bytes);
    for (int64_t row = 0; !as_stored && row < count; row += tensor.width)
        for (int64_t channel = 0; channel < channels; channel++)
            for (int64_t tap = 0; tap < taps; tap++)
                tensor.values[row + tap * channels + channel] =
                    element_at(r->data + begin + read++ * each, each);
    FNC_PUSH(r->arena, r->file->tensors, tensor);
    return true;
}

static bool read_notes(Reader *r, json_t *notes) {
    if (!json_is_object(notes) && !json_is_null(notes))
        return fnc_fail(r->err, "%s: %s is not a JSON object", r->path, notes_key);
    const char *key;
    json_t *value;
    json_object_foreach(notes, key, value) {
        if (!json_is_string(value))
            return fnc_fail(r->err, "%s: note '%s' is not a string", r->path, key);
        const char *text = fnc_format(r->arena, "%s", json_string_value(value));
        if (fnc_same(key, checksum_key))
            r->checksum = text;
        else
            FNC_PUSH(r->arena, r->file->notes, (FncNote){fnc_format(r->arena, "%s", key), text});
    }
    return true;
}

static bool read_entries(Reader *r, json_t *header) {
    const char *name;
    json_t *entry = json_object_get(header, notes_key);
    FNC_TRY(!entry || read_notes(r, entry));
    json_object_foreach(header, name, entry) {
        FNC_TRY(fnc_same(name, notes_key) || read_tensor(r, name, entry));
    }
    if (r->claimed_bytes != r->data_bytes)
        return fnc_fail(r->err, "%s: %lld bytes belong to no tensor", r->path,
                        (long long)(r->data_bytes - r->claimed_bytes));
    if (r->checksum && !fnc_same(r->checksum, checksum(r->arena, *r->file)))
        return fnc_fail(r->err,
                        "%s: the checksum does not match: the file is damaged, or was edited "
                        "without removing its '%s' note",
                        r->path, checksum_key);
    return true;
}

static bool read_bytes(Reader *r, const char *bytes, size_t size) {
    uint64_t length = 0;
    if (size <= sizeof length)
        return fnc_fail(r->err, "%s: the file is cut short before its header", r->path);
    memcpy(&length, bytes, sizeof length);
    bytes += sizeof length;
    size -= sizeof length;
    if (bytes[0] != '{' || length > max_header_bytes)
        return fnc_fail(r->err, "%s: not a safetensors file", r->path);
    if (length > size) return fnc_fail(r->err, "%s: the file is cut short in its header", r->path);

    json_error_t problem;
    json_t *header = json_loadb(bytes, length, JSON_REJECT_DUPLICATES, &problem);
    if (!header) return fnc_fail(r->err, "%s: the header is damaged: %s", r->path, problem.text);
    r->data = bytes + length;
    r->data_bytes = (int64_t)(size - length);
    bool ok = read_entries(r, header);
    json_decref(header);
    return ok;
}

bool fnc_tensors_read(FncArena *arena, const char *path, FncTensorFile *file, FncError *err) {
    *file = (FncTensorFile){};
    FncArena scratch = {};
    size_t size = 0;
    const char *bytes = fnc_read_file(&scratch, path, max_file_bytes, &size, err);
    Reader reader = {.arena = arena, .file = file, .path = path, .err = err};
    bool ok = bytes && read_bytes(&reader, bytes, size);
    fnc_arena_free(&scratch);
    if (!ok) *file = (FncTensorFile){.notes = file->notes};
    return ok;
}
