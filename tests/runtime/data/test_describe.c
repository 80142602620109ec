#include "runtime/data/describe.h"
#include "runtime/data/prepared.h"
#include "tests/runtime/fds/fake_run.h"

static const char *describe(Scratch *s, const char *path) {
    FncError err;
    json_t *object = fnc_describe_data(path, &err);
    if (!object) fail_msg("%s", err.text);
    FncText text;
    json_dumpf(object, fnc_text_open(&text), 0);
    json_decref(object);
    return fnc_text_close(&text, &s->arena);
}

static void a_deck_a_run_and_its_file_agree(void **state) {
    Scratch *s = *state;
    FncError err;
    assert_true(fnc_run_prepare(open_run(s, write_run(s), WITH_STRIP), in_scratch(s, "a.h5"),
                                (FncPrepareOptions){.compact = true}, &err));
    const char *texts[] = {describe(s, in_scratch(s, "fake.fds")), describe(s, s->folder),
                           describe(s, in_scratch(s, "a.h5"))};
    assert_says(texts[0],
                "\"kind\": \"deck\", \"meshes\": 2, \"cells\": 1344, \"supported\": true");
    assert_says(texts[2], "\"origin\": \"fake.fds\", \"tolerance\": 0.002");
    for (int i = 0; i < FNC_COUNT(texts); i++) {
        assert_says(texts[i], "\"corners\": 1907, \"faces\": 68, \"ground_faces\": 18");
        assert_says(texts[i], "fireline: 'GRASS', 2 m2 at 600 kW/m2 of WOOD");
        if (i) assert_says(texts[i], "\"frames\": 5");
        if (i) assert_says(texts[i], "\"face_fields\": [\"WALL TEMPERATURE (C)\"]");
    }
}

static void an_unsupported_deck_is_still_described(void **state) {
    const char *text =
        describe(*state, write_text(*state, "a.fds", "&MESH ID='\xe9', IJK=2,3,4 /"));
    assert_says(text, "\"meshes\": 1, \"cells\": 24, \"supported\": false, \"reason\": ");
    assert_says(text, "&MESH '?': mesh 1 has cells of");
    assert_null(strstr(text, "corners"));
    FncError err;
    assert_null(fnc_describe_data(write_text(*state, "a.fds", "&MESH IJK=x /"), &err));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_deck_a_run_and_its_file_agree),
        SCRATCH_TEST(an_unsupported_deck_is_still_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
