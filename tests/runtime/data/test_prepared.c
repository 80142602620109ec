#include "runtime/data/compact.h"
#include "runtime/data/contents.h"
#include "runtime/data/h5.h"
#include "runtime/data/prepared.h"
#include "tests/runtime/fds/any_run.h"

#include <float.h>
#include <glob.h>
#include <hdf5.h>
#include <signal.h>
#include <sys/resource.h>

/* HDF5 1.10 loses memory of its own when a checksum fails. The tests count our handles instead. */
const char *__lsan_default_suppressions(void) { return "leak:libhdf5"; }

static const char *prepare(Scratch *s, FncRun *run, const char *name, FncPrepareOptions options) {
    FncError err;
    if (!fnc_run_prepare(run, in_scratch(s, name), options, &(FncPrepared){}, &err))
        fail_msg("%s", err.text);
    return in_scratch(s, name);
}

static const char *prepare_fake_run(Scratch *s, const char *name, FncPrepareOptions options) {
    remove(in_scratch(s, name));
    return prepare(s, open_run(s, write_run(s), WITH_STRIP), name, options);
}

static void assert_same_values(Scratch *s, FncRun *a, FncRun *b, const char *name, FncSpace space,
                               int shift) {
    for (int frame = 0; frame < fnc_run_frames(b); frame++)
        assert_memory_equal(read_values(s, a, name, space, frame + shift),
                            read_values(s, b, name, space, frame),
                            (size_t)rows_of(a, space) * sizeof(float));
}

static void an_exact_file_reads_as_its_run(void **state) {
    Scratch *s = *state;
    const char *path =
        prepare_fake_run(s, "no-extension", (FncPrepareOptions){.first_frame = 1, .frames = 3});
    for (int strip = 0; strip < 2; strip++) {
        FncRun *run = open_run(s, s->folder, strip ? WITH_STRIP : NO_STRIP);
        FncRun *file = open_run(s, path, strip ? WITH_STRIP : NO_STRIP);
        assert_int_equal(fnc_run_frames(file), 3);
        assert_same_geometry(fnc_run_geometry(run), fnc_run_geometry(file));
        assert_same_points(fnc_run_geometry(run), fnc_run_geometry(file));
        static const char *const names[] = {"TEMPERATURE", "fireline SOURCE", "ignitor SOURCE",
                                            "fireline MASS FRACTION", "ignitor MASS FRACTION"};
        for (int i = 0; i < FNC_COUNT(names); i++)
            assert_same_values(s, run, file, names[i], CORNERS, 1);
        assert_same_values(s, run, file, "WALL TEMPERATURE", FACES, 1);
        assert_same_values(s, run, file, "WIND V", FNC_ONE, 1);
        assert_same_values(s, run, file, "TIME", FNC_ONE, 1);
        assert_unreadable(s, file, "pmma MASS FRACTION", CORNERS, 0, "SPEC_ID='MMA'");
    }
}

static void trims_and_closed_sides_are_kept(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(
        s,
        write_any_run(s, "a",
                      "&MESH IJK=3,4,4, XB=0,1.5,0,2,0,2 /\n&MESH IJK=4,2,2, XB=0,4,0,2,0,2 /",
                      false),
        WITH_STRIP);
    const FncGeometry *kept =
        fnc_run_geometry(open_run(s, prepare(s, run, "a.h5", (FncPrepareOptions){}), WITH_STRIP));
    assert_same_geometry(fnc_run_geometry(run), kept);
    assert_int_equal(kept->boundaries.count, 5);
    assert_near(kept->blocks.at[kept->blocks.count - 1].trim[0], 0.5, 0);
}

static void unused_rows_take_little_room(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(s, write_run(s), WITH_STRIP);
    hid_t file =
        H5Fopen(prepare(s, run, "a.h5", (FncPrepareOptions){}), H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t field = H5Dopen2(file, "/on_corners/TEMPERATURE", H5P_DEFAULT);
    hsize_t whole = (hsize_t)(fnc_run_frames(run) * rows_of(run, CORNERS)) * sizeof(float);
    assert_in_range(H5Dget_storage_size(field), 1, whole / 2);
    H5Dclose(field);
    H5Fclose(file);
}

static void a_compact_file_keeps_its_bound_and_its_faces(void **state) {
    Scratch *s = *state;
    FncRun *file =
        open_run(s, prepare_fake_run(s, "a.h5", (FncPrepareOptions){.compact = true}), WITH_STRIP);
    FncRun *run = s->runs.at[0];
    float *exact = read_values(s, run, "TEMPERATURE", CORNERS, 3);
    float *coded = read_values(s, file, "TEMPERATURE", CORNERS, 3);
    for (int row = 0; row < rows_of(run, CORNERS); row++)
        assert_near(coded[row], exact[row], FNC_COMPACT_TOLERANCE * hypot(exact[row] - 20, 50));
    assert_same_values(s, run, file, "WALL TEMPERATURE", FACES, 0);
}

static void codes_keep_the_bound_at_every_size(void **state) {
    enum { COUNT = 5000 };
    Scratch *s = *state;
    float values[COUNT] = {};
    int16_t codes[COUNT];
    for (int i = 1; i < COUNT; i++)
        values[i] = (float)((i % 2 ? 1 : -1) * pow(10, 20 * fnc_random(1, (uint64_t)i) - 12));
    static const double tolerances[] = {5e-4, FNC_COMPACT_TOLERANCE, 0.1};
    FncCoding coding;
    for (int t = 0; t < FNC_COUNT(tolerances); t++) {
        assert_true(fnc_choose_coding("kg/kg", tolerances[t], &coding));
        assert_true(fnc_encode(coding, values, COUNT, codes));
        const float *table = fnc_decoding_table(&s->arena, coding);
        assert_near(table[codes[0]], 0, 0);
        for (int i = 0; i < COUNT; i++)
            assert_near(table[codes[i]], values[i],
                        (tolerances[t] + FLT_EPSILON) * hypot(values[i], coding.scale));
    }
    assert_true(fnc_choose_coding("C", 5e-4, &coding));
    assert_false(fnc_encode(coding, (float[]){1e30F}, 1, codes));
    assert_false(fnc_choose_coding("furlongs", 0.01, &coding));
}

/* Zeros; ones, whose sums are multiples of the checksum's modulus; random bits; and those with
 * runs of zeros of many lengths. */
static uint16_t test_word(int frame, int i) {
    uint16_t random = (uint16_t)fnc_random_bits((uint64_t)frame, (uint64_t)i);
    if (frame < 2) return (uint16_t)-frame;
    return frame == 2 || (int)sqrt(40. * i) / 20 % 2 ? random : 0;
}

/* It must not need HDF5 to fall back on, and must notice a wrong checksum. */
static void assert_unpacks(FncH5 *h5, hid_t dataset, int frame, const uint16_t *values,
                           size_t count, uint16_t *back) {
    FncUnpacker unpacker = {};
    FncStoredChunk chunk;
    assert_true(fnc_h5_frame_filters(h5, dataset, H5T_NATIVE_UINT16, &chunk.filters) &&
                fnc_h5_find_frame(h5, dataset, frame, &chunk));
    assert_true(fnc_unpack_chunk(&unpacker, chunk, count, sizeof *back, false, back));
    assert_memory_equal(values, back, count * sizeof *back);
    assert_true(fnc_unpack_chunk(&unpacker, chunk, count, sizeof *back, true, back));
    assert_int_equal(((uint8_t *)back)[2 * count - 1], values[count - 1] >> 8);
    uint8_t byte = 0;
    off_t last = chunk.offset + (off_t)chunk.size - 1;
    assert_int_equal(pread(chunk.file, &byte, 1, last), 1);
    byte ^= 1;
    assert_int_equal(pwrite(chunk.file, &byte, 1, last), 1);
    assert_false(fnc_unpack_chunk(&unpacker, chunk, count, sizeof *back, false, back));
    fnc_unpacker_free(&unpacker);
}

static void hdf5_reads_what_we_pack(void **state) {
    enum { MOST = 100000, FRAMES = 4 };
    Scratch *s = *state;
    FncError err = {};
    FncH5 h5 = {&s->arena, "a.h5", &err, .writing = true};
    fnc_h5_open(&h5, in_scratch(s, "a.h5"));
    uint16_t *values = FNC_NEW(&s->arena, uint16_t, MOST),
             *back = FNC_NEW(&s->arena, uint16_t, MOST);
    for (FncPacking packing = FNC_STORE_PLAIN; packing <= FNC_STORE_SMALL; packing++) {
        for (int count = 1; count < MOST; count += 1 + count / 2) {
            FncPacker packer = fnc_packer_new(&s->arena, packing, (size_t)count, sizeof *values);
            hid_t dataset = fnc_h5_new_frames(&h5, fnc_format(&s->arena, "/%d-%d", packing, count),
                                              H5T_NATIVE_UINT16, FNC_SHAPE(FRAMES, count), packing);
            for (int frame = 0; frame < FRAMES; frame++) {
                for (int i = 0; i < count; i++) values[i] = test_word(frame, i);
                fnc_h5_put_frame(&h5, dataset, frame, &packer, values);
                fnc_h5_get_frame(&h5, dataset, frame, H5T_NATIVE_UINT16, back);
                assert_string_equal(err.text, "");
                assert_memory_equal(values, back, (size_t)count * sizeof *back);
                assert_unpacks(&h5, dataset, frame, values, (size_t)count, back);
            }
        }
    }
    fnc_h5_close(&h5);
}

static char *bytes_of(Scratch *s, const char *path, size_t *size) {
    FncError err;
    return fnc_read_file(&s->arena, path, 1 << 24, size, &err);
}

static void one_run_gives_the_same_bytes_later(void **state) {
    Scratch *s = *state;
    size_t sizes[2];
    char *first = bytes_of(s, prepare_fake_run(s, "a.h5", (FncPrepareOptions){}), &sizes[0]);
    sleep(1); /* HDF5's time stamps count seconds */
    char *second = bytes_of(s, prepare_fake_run(s, "a.h5", (FncPrepareOptions){}), &sizes[1]);
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(first, second, sizes[0]);
}

static void assert_leaves_nothing(Scratch *s, FncRun *run, FncPrepareOptions options,
                                  const char *words) {
    FncError err;
    glob_t found;
    assert_false(fnc_run_prepare(run, in_scratch(s, "out.h5"), options, &(FncPrepared){}, &err));
    assert_says(err.text, words);
    assert_int_equal(glob(in_scratch(s, "out*"), 0, NULL, &found), GLOB_NOMATCH);
}

static bool two_frames_only(void *, int done, int) { return done < 2; }

static void a_failure_leaves_no_file(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(s, write_run(s), WITH_STRIP);
    assert_leaves_nothing(s, run, (FncPrepareOptions){.first_frame = 5}, "has frames 0 to 4");
    assert_leaves_nothing(s, run, (FncPrepareOptions){.frames = 6}, "not 0 to 5");
    assert_leaves_nothing(s, run, (FncPrepareOptions){.progress = two_frames_only}, "interrupted");
    assert_leaves_nothing(s, run, (FncPrepareOptions){.tolerance = 1}, "tolerance must be");
    assert_leaves_nothing(s, open_run(s, in_scratch(s, "fake.fds"), WITH_STRIP),
                          (FncPrepareOptions){}, "a deck has no frames");
    FILE *slice = fopen(in_scratch(s, "fake_2.sf"), "r+be");
    assert_false(fseek(slice, 146 + 2 * (20 + 4 * 21 * 9 * 9), SEEK_SET)); /* frame 2 */
    assert_false(fputc(9, slice) < 0 || fclose(slice));
    assert_leaves_nothing(s, run, (FncPrepareOptions){}, "fake_2.sf: damaged at byte 13794");
    assert_false(truncate(in_scratch(s, "fake_2.sf"), 20000));
    assert_leaves_nothing(s, run, (FncPrepareOptions){}, "fake_2.sf: the file is cut in frame 4");
}

static void forcing_that_is_not_finite_is_not_copied(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(s, prepare_fake_run(s, "a.h5", (FncPrepareOptions){}), WITH_STRIP);
    FncSource *source = run->sources.at;
    const char *name = fnc_format(&s->arena, "a.h5: '%s' is not finite in frame", source->name);
    ((double *)run->series.at->values)[3] = NAN;
    assert_leaves_nothing(
        s, run, (FncPrepareOptions){},
        fnc_format(&s->arena, "'%s' is not finite in frame 3", run->series.at->name));
    prepare(s, run, "early.h5", (FncPrepareOptions){.frames = 3});
    ((double *)source->factors)[2] = INFINITY;
    assert_leaves_nothing(s, run, (FncPrepareOptions){}, fnc_format(&s->arena, "%s 2", name));
    ((float *)source->density)[0] = NAN;
    assert_leaves_nothing(s, run, (FncPrepareOptions){}, fnc_format(&s->arena, "%s 0", name));
}

static void a_full_disk_leaves_no_file(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(s, write_run(s), WITH_STRIP);
    size_t size = 0;
    bytes_of(s, prepare(s, run, "whole.h5", (FncPrepareOptions){}), &size);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    for (rlim_t room = 100; room < size; room *= 3) {
        FncError err;
        glob_t found;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, before.rlim_max});
        bool written = fnc_run_prepare(run, in_scratch(s, "out.h5"), (FncPrepareOptions){},
                                       &(FncPrepared){}, &err);
        setrlimit(RLIMIT_FSIZE, &before);
        assert_false(written);
        assert_says(err.text, "out.h5: cannot write");
        assert_int_equal(glob(in_scratch(s, "out*"), 0, NULL, &found), GLOB_NOMATCH);
    }
}

static void damage_is_named_or_harmless(void **state) {
    Scratch *s = *state;
    size_t size = 0;
    char *bytes =
        bytes_of(s, prepare_fake_run(s, "a.h5", (FncPrepareOptions){.compact = true}), &size);
    float *expected =
        read_values(s, open_run(s, in_scratch(s, "a.h5"), WITH_STRIP), "TEMPERATURE", CORNERS, 1);
    float *values = FNC_NEW(&s->arena, float, 3 * FNC_TILE_ROWS);
    ssize_t handles = H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL);
    uint64_t draws = 0;
    for (int trial = 0; trial < 20; trial++)
        assert_refused(write_bytes(s, "cut.h5", bytes, (size_t)draw(&draws, (int)size)),
                       "cut.h5: ");
    for (int trial = 0; trial < 200; trial++) {
        int at = draw(&draws, (int)size);
        bytes[at] ^= 0x10;
        FncError err;
        FncRun *run = fnc_run_open(write_bytes(s, "bad.h5", bytes, size), WITH_STRIP, &err);
        if (run && fnc_run_read(run, "TEMPERATURE", CORNERS, 1, values, &err))
            assert_memory_equal(values, expected, sizeof(float[3 * FNC_TILE_ROWS]));
        else
            assert_says(err.text, "bad.h5: ");
        fnc_run_close(run);
        bytes[at] ^= 0x10;
    }
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), handles);
}

/* Sets every element of a dataset or, with no dataset, the version. */
static const char *edited_file(Scratch *s, const char *dataset, int value) {
    const char *path = prepare_fake_run(s, "a.h5", (FncPrepareOptions){});
    int values[1000];
    for (int i = 0; i < FNC_COUNT(values); i++) values[i] = value;
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t object =
        dataset ? H5Dopen2(file, dataset, H5P_DEFAULT) : H5Aopen(file, "version", H5P_DEFAULT);
    assert_false(dataset ? H5Dwrite(object, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values)
                         : H5Awrite(object, H5T_NATIVE_INT, values));
    H5Idec_ref(object);
    H5Fclose(file);
    return path;
}

static void files_from_other_writers_are_checked(void **state) {
    Scratch *s = *state;
    assert_refused(edited_file(s, NULL, 2), "has format version 2");
    assert_refused(edited_file(s, "/time", 1), "ascending");
    assert_refused(edited_file(s, "/blocks/cells", 17), "block 0 needs");
    assert_refused(edited_file(s, "/faces/block", 3), "face 0 is not");
    assert_refused(edited_file(s, "/sources/0000/row", -1), "is no corner");
    assert_refused(edited_file(s, "/points/side", 6), "point 0 needs");
    assert_refused(edited_file(s, "/blocks/trim", 1), "block 0 needs trims");
    H5Fclose(H5Fcreate(in_scratch(s, "b.h5"), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    assert_refused(in_scratch(s, "b.h5"), "not a prepared run");
    FncError err;
    assert_false(fnc_run_prepare(s->runs.at[0], in_scratch(s, "b.h5"), (FncPrepareOptions){},
                                 &(FncPrepared){}, &err));
    assert_says(err.text, "b.h5: holds something other than a prepared run");
}

static void the_sample_shows_the_panel_igniting(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(s, FNC_SOURCE_DIR "/models/sample.h5", NO_STRIP);
    const FncGeometry *geometry = fnc_run_geometry(run);
    assert_int_equal(geometry->faces.count, 888);
    assert_near(fnc_run_time(run, 0), 0, 0);
    for (int frame = 0; frame < fnc_run_frames(run); frame++) {
        float *burn = read_values(s, run, "BURNING RATE", FACES, frame);
        int burning = 0;
        FNC_EACH(face, geometry->faces) {
            if (burn[face - geometry->faces.at] == 0) continue;
            assert_true(has_tag(geometry, face, "pmma"));
            burning++;
        }
        assert_int_equal(burning > 0, fnc_run_time(run, frame) > 5.4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_exact_file_reads_as_its_run),
        SCRATCH_TEST(trims_and_closed_sides_are_kept),
        SCRATCH_TEST(unused_rows_take_little_room),
        SCRATCH_TEST(a_compact_file_keeps_its_bound_and_its_faces),
        SCRATCH_TEST(codes_keep_the_bound_at_every_size),
        SCRATCH_TEST(hdf5_reads_what_we_pack),
        SCRATCH_TEST(one_run_gives_the_same_bytes_later),
        SCRATCH_TEST(a_failure_leaves_no_file),
        SCRATCH_TEST(forcing_that_is_not_finite_is_not_copied),
        SCRATCH_TEST(damage_is_named_or_harmless),
        SCRATCH_TEST(files_from_other_writers_are_checked),
        SCRATCH_TEST(the_sample_shows_the_panel_igniting),
        SCRATCH_TEST(a_full_disk_leaves_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
